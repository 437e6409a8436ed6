/* Rank 1 waits about 40 ms in each step, and prints when each wait ended and the sum so far. */
#include "../programs/scenario.h"

int main(void) {
  begin();
  double waited = 0;
  for (int step = 0, value = 0; step < 200; step++) {
    struct timespec now;
    if (rank == 0) {
      nap(40 + step % 7);
      MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD);
      continue;
    }
    TIMED(waited, MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("%ld.%09ld %.9f\n", (long)now.tv_sec, now.tv_nsec, waited);
  }
  await("stop");
  MPI_Finalize();
  return 0;
}
