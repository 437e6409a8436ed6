"""Three training loops on a real GPU: "starved", "bound" by its kernels, and, under torchrun, one with a "late" rank."""

import os
import sys
import time

KIND = sys.argv[1]
RANK, RANKS = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
# NCCL refuses two ranks on one GPU unless it takes them for two hosts, which then talk through sockets.
os.environ |= {"NCCL_HOSTID": f"rank{RANK}", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}

import torch  # noqa: E402
import torch.distributed  # noqa: E402


def prepare(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(range(200))


def multiply(times):
    return sum((matrix @ matrix).sum() for _ in range(times))


def step(times):
    if KIND == "starved" or (KIND == "late" and RANK == 1):
        prepare(0.06)
    loss = multiply(times)
    if RANKS > 1:
        torch.distributed.all_reduce(loss)
    loss.item()  # waits for the GPU


torch.cuda.set_device(RANK % torch.cuda.device_count())
matrix = torch.rand(4096, 4096, device="cuda")
multiply(3).item()
began = time.monotonic()
multiply(10).item()
times_in_20_ms = max(round(0.2 / (time.monotonic() - began)), 1)
if RANKS > 1:
    torch.distributed.init_process_group("nccl")
for _ in range(250):
    step(times_in_20_ms * (5 if KIND == "bound" else 1))
if RANKS > 1:
    torch.distributed.destroy_process_group()
