/* Waits for a job of its own making, which answers once told "go". The argument says in which way. */
#include "scenario.h"

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  char port[MPI_MAX_PORT_NAME];
  int value = 0;
  MPI_Comm parent;
  MPI_Comm other;
  MPI_Comm both;
  begin();
  MPI_Comm_get_parent(&parent);
  const int serves = parent == MPI_COMM_NULL;
  if (serves) {
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Comm_spawn(argv[0], argv + 1, 1, MPI_INFO_NULL, 0, WORLD, &parent, MPI_ERRCODES_IGNORE);
  }
  MPI_Bcast(port, sizeof port, MPI_CHAR, serves ? MPI_ROOT : 0, parent);
  (serves ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, WORLD, &other);
  MPI_Intercomm_merge(other, !serves, &both);
  MPI_Comm comm = strcmp(argv[1], "accepted") ? both : other;
  if (!serves) {
    await("go");
    MPI_Send(&value, 1, MPI_INT, 0, 0, comm);
  } else if (!strcmp(argv[1], "accepted")) {
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
  } else if (!strcmp(argv[1], "merged")) {
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 0, 1, 1, 0, comm, MPI_STATUS_IGNORE);
    MPI_Recv(&value, 1, MPI_INT, 0, 1, comm, MPI_STATUS_IGNORE);
  }
  /* Otherwise Open MPI may write to the other job after that has gone, and die of SIGPIPE. */
  MPI_Comm_free(&both);
  MPI_Comm_disconnect(&other);
  MPI_Comm_disconnect(&parent);
  MPI_Finalize();
  return 0;
}
