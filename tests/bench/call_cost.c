/* Prints the nanoseconds that one MPI call takes, from sends and receives to itself. The bursts are short, with
   pauses for a collector on a small machine to catch up, and the median burst counts. */
#include "../programs/scenario.h"

enum { kBursts = 41, kPairs = 10000 };

static int ascending(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) - (*(const double*)left < *(const double*)right);
}

int main(void) {
  double bursts[kBursts] = {0};
  MPI_Init(NULL, NULL);
  for (int burst = 0; burst < kBursts; burst++) {
    nap(25);
    const double began = MPI_Wtime();
    for (int pair = 0, got = 0; pair < kPairs; pair++) {
      MPI_Send(&pair, 1, MPI_INT, 0, 0, WORLD);
      MPI_Recv(&got, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    bursts[burst] = MPI_Wtime() - began;
  }
  qsort(bursts, kBursts, sizeof *bursts, ascending);
  printf("nanoseconds %.2f\n", bursts[kBursts / 2] * 1e9 / (2 * kPairs));
  MPI_Finalize();
  return 0;
}
