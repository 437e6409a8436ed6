/* The last rank waits for rank 0, 50 ms at a time: as often as the argument says, or until told "stop". */
#include "scenario.h"

int main(int argc, char** argv) {
  double waited = 0;
  begin();
  if (rank == 0) tell("running");
  for (int step = 1, last = 0; !last && (rank == 0 || rank == size - 1); step++) {
    if (rank == 0) {
      nap(50);
      last = argc > 1 ? step == strtol(argv[1], NULL, 10) : told("stop");
      MPI_Send(&last, 1, MPI_INT, size - 1, 0, WORLD);
    } else {
      TIMED(waited, MPI_Recv(&last, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
    }
  }
  if (rank == size - 1) report("late_sender", waited);
  MPI_Finalize();
  return 0;
}
