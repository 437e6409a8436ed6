/* Rank 0 waits for ever, while rank 1 sleeps in one function and rank 2 in another. */
#include "scenario.h"

APART void read_input(void) { nap(100000); }

APART void await_licence(void) { nap(100001); }

int main(void) {
  begin();
  if (rank == 1) read_input();
  if (rank == 2) await_licence();
  MPI_Barrier(WORLD);
  MPI_Finalize();
  return 0;
}
