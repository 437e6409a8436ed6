/* A plug-in that brings a real MPI. With -DTOOL it also counts its own sends through the profiling interface. */
#include <mpi.h>
#include <stddef.h>

static int sends;

#ifdef TOOL
int MPI_Send(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  sends++;
  return PMPI_Send(data, count, type, peer, tag, comm);
}
#endif

int start(void) { return MPI_Init(NULL, NULL); }
int finish(void) { return MPI_Finalize(); }
int count_sends(void) { return sends; }

int send_to_self(void) {
  const int sent = 7;
  int received = 0;
  MPI_Request request;
  MPI_Irecv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
  MPI_Send(&sent, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return received;
}
