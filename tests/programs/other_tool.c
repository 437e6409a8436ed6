/* A profiling tool of the usual kind. */
#include <mpi.h>
#include <stdio.h>

int MPI_Recv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Status* status) {
  fputs("the other tool saw a receive\n", stderr);
  const int result = PMPI_Recv(buf, count, datatype, source, tag, comm, status);
  fflush(stderr);
  return result;
}
