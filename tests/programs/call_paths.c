/* Rank 1 waits in one helper, from two callers with the same stack depth, and then from a deep recursion. */
#include "scenario.h"

static volatile int after;

__attribute__((noinline)) static void pass(long late) {
  int value = 0;
  if (rank == 0) nap(late);
  if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD);
  if (rank == 1) MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE); /* the wait */
  after++;
}

__attribute__((noinline)) static void descend(int depth) {  // NOLINT(misc-no-recursion)
  pass(0);
  if (depth > 0) descend(depth - 1);
  after++;
}

int main(void) {
  begin();
  pass(200);
  pass(100);
  descend(5000);
  MPI_Finalize();
  return 0;
}
