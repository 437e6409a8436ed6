"""training.py KIND, under torchrun: rank 1 is slow in its loader's worker or in its loop, or hangs, or is like the rest."""

import sys
import time

import torch
from torch import distributed

KIND = sys.argv[1]


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 40

    def __getitem__(self, index):
        return decode_image()


def decode_image():
    time.sleep(0.2 if KIND == "loader" and RANK == 1 else 0.02)
    return torch.ones(64)


def augment(step):
    end = time.monotonic() + (
        0.2 if KIND == "loop" and RANK == 1 else 1000 if KIND == "hang" and RANK == 1 and step == 3 else 0.05
    )
    while time.monotonic() < end:
        sum(range(2000))


torch.set_num_threads(1)
distributed.init_process_group("gloo")
RANK = distributed.get_rank()
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64))
for step, batch in enumerate(torch.utils.data.DataLoader(Samples(), num_workers=1)):
    augment(step)
    if KIND == "hang":
        distributed.barrier()
    model(batch).sum().backward()
distributed.destroy_process_group()
