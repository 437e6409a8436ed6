"""From 4.1 on, mpi4py passes buffers with the large-count calls wherever it finds their names."""

import time

from mpi4py import MPI

world = MPI.COMM_WORLD
waited = 0.0
for _ in range(5):
    if world.rank == 0:
        time.sleep(0.06)
        world.Send(bytes(8), 1)
    else:
        began = time.monotonic()
        world.Recv(bytearray(8), 0)
        waited += time.monotonic() - began
if world.rank == 1:
    print(f"late_sender 1 {waited:.9f}")
