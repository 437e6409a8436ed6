/* Spawns two copies of itself, which pass one message between them. */
#include "scenario.h"

int main(int argc, char** argv) {
  MPI_Comm other;
  int value = argc;
  begin();
  MPI_Comm_get_parent(&other);
  if (other == MPI_COMM_NULL) {
    MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
  } else {
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Comm_disconnect(&other);
  MPI_Finalize();
  return 0;
}
