/* A library that calls MPI itself, for driver.py. Rank 0 is slow in smooth. */
#include <mpi.h>
#include <time.h>

int start(void) {
  int rank = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

__attribute__((noinline)) void smooth(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;) {
    for (volatile int spin = 0; spin < 100000; spin++) {
    }
  }
}

int solve(int slow_steps, int rank) {
  for (int step = 0; step < slow_steps; step++) {
    if (rank == 0) smooth();
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return 1 + MPI_Barrier(MPI_COMM_WORLD);
}

int finish(void) { return MPI_Finalize(); }
