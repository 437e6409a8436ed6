/* Rank 1 waits for rank 0, with the step's number for a tag, until told "stop". */
#include "scenario.h"

int main(void) {
  begin();
  if (rank == 0) tell("running");
  for (int step = 0, last = 0; !last; step++) {
    if (rank == 0) {
      SPIN(10)
      last = told("stop");
      MPI_Send(&last, 1, MPI_INT, 1, step, WORLD);
    } else {
      MPI_Recv(&last, 1, MPI_INT, 0, step, WORLD, MPI_STATUS_IGNORE);
    }
  }
  MPI_Finalize();
  return 0;
}
