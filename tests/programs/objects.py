"""Rank 1 waits a second for an object, through mpi4py."""

import time

from mpi4py import MPI


def fetch():
    return MPI.COMM_WORLD.recv(source=0)


MPI.COMM_WORLD.barrier()
if MPI.COMM_WORLD.rank == 0:
    time.sleep(1)
    MPI.COMM_WORLD.send({"answer": 42}, dest=1)
else:
    assert fetch() == {"answer": 42}
