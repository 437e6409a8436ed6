"""The loops of tests/gpu/loops.py on the simulated GPUs, and some more: KIND [SECONDS] [OPTION...]."""

import ctypes
import os
import sys
import time

KIND, SECONDS, OPTIONS = sys.argv[1], float((sys.argv[2:] or [4])[0]), sys.argv[3:]
RANK, RANKS = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
if KIND == "loader":
    from torch.utils.data import DataLoader
cuda = ctypes.CDLL("libcuda.so.1")


def prepare(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(range(200))


def write_log(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(range(200))


def step():
    if KIND == "starved" or (KIND == "late" and RANK == 1):
        prepare(0.06)
    cuda.cuLaunchKernel(20 if KIND in ("starved", "loader") else 40 if KIND == "late" else 100)
    if RANKS > 1:
        cuda.cuLaunchCollectiveKernel(RANKS)
    if KIND == "logs" and RANK == 1:
        write_log(0.06)
    if KIND == "backward":
        ctypes.CDLL(OPTIONS[0]).backward(cuda.cuStreamSynchronize)
    elif KIND != "queues":
        cuda.cuStreamSynchronize()  # waits for the GPU


cuda.cuCtxCreate(0 if "one-gpu" in OPTIONS else RANK, 3000, "sleeps" in OPTIONS)
if RANKS > 1:
    ctypes.CDLL("libnccl.so.2").ncclCommInitRank()
steps = range(int(SECONDS / 0.1))
for _ in DataLoader(steps, collate_fn=lambda _: prepare(0.06)) if KIND == "loader" else steps:
    step()
