/* Rank 1 waits once for rank 0, and the job then ends as the argument says: abort, kill, skip or hang. */
#include <signal.h>

#include "scenario.h"

int main(int argc, char** argv) {
  int value = 0;
  double waited = 0;
  EXPECT(argc == 2);
  begin();
  if (rank == 0) nap(200);
  if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD);
  if (rank == 1) TIMED(waited, MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
  if (rank == 1) report("late_sender", waited);
  MPI_Barrier(WORLD);
  if (strcmp(argv[1], "skip") == 0) return 0;
  if (rank == 1 && strcmp(argv[1], "abort") == 0) MPI_Abort(WORLD, 3);
  if (rank == 1 && strcmp(argv[1], "kill") == 0) raise(SIGKILL);
  if (rank == 1) tell("hanging");
  await("release");
  MPI_Finalize();
  return 0;
}
