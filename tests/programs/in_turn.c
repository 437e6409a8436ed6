/* in_turn: rank 1 is slow in one function for 3 s, and then rank 2 in another for 2 s. */
#include "scenario.h"

APART void first_cause(void) { nap(50); }

APART void second_cause(void) { nap(49); }

int main(void) {
  begin();
  for (int step = 0; step < 100; step++) {
    if (step < 60 && rank == 1) first_cause();
    if (step >= 60 && rank == 2) second_cause();
    MPI_Barrier(WORLD);
  }
  MPI_Finalize();
  return 0;
}
