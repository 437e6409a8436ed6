/* A profiling tool of the usual kind. */
#include <mpi.h>
#include <stdio.h>

int MPI_Recv(void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Status* status) {
  fputs("the other tool saw a receive\n", stderr);
  const int result = PMPI_Recv(data, count, type, peer, tag, comm, status);
  fflush(stderr);
  return result;
}
