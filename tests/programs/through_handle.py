"""Takes Open MPI's functions from the library's own handle, as Julia does. Rank 1 waits in five barriers."""

import ctypes
import time

mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
world = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.in_dll(mpi, "ompi_mpi_comm_world")))
rank = ctypes.c_int()
mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(world, ctypes.byref(rank))
waited = 0.0
for _ in range(5):
    time.sleep(0 if rank.value else 0.06)
    began = time.monotonic()
    mpi.MPI_Barrier(world)
    waited += time.monotonic() - began
mpi.MPI_Finalize()
if rank.value:
    print(f"wait_barrier 1 {waited:.9f}")
