"""Rank 1 is slow in a library, below a region, and the others wait in an allreduce of objects."""

import random
import statistics
import time

import waitline
from mpi4py import MPI


def summarise(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        statistics.stdev(NUMBERS)


NUMBERS = [random.random() for _ in range(2000)]
for step in range(20):
    with waitline.region("summary"):
        summarise(0.12 if MPI.COMM_WORLD.rank == 1 else 0.01)
    MPI.COMM_WORLD.allreduce(step)
