"""Rank 1 is slow in Python between two calls of a compiled solver, and then rank 0 within one."""

import ctypes
import sys
import time

solver = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
rank = solver.start()


def assemble():
    end = time.thread_time() + 0.02
    while time.thread_time() < end:
        sum(range(5000))


for _ in range(50):
    if rank == 1:
        assemble()
    solver.solve(0, rank)
solver.solve(50, rank)
solver.finish()
