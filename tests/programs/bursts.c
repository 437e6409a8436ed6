/* One rank sends to itself as fast as it can for half of its time, until told "calm", and then slowly until told
   "stop". At "calm" it prints the share of its time that the bursts took. */
#include "scenario.h"

static void exchange(int count) {
  for (int step = 0, got = 0; step < count; step++)
    MPI_Sendrecv(&step, 1, MPI_INT, 0, 0, &got, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

int main(void) {
  begin();
  const double start = MPI_Wtime();
  double in_bursts = 0;
  while (!told("calm")) {
    TIMED(in_bursts, exchange(10000));
    SPIN_UNTIL(start + 2 * in_bursts);
  }
  report("bursts", in_bursts / (MPI_Wtime() - start));
  for (; !told("stop"); nap(5)) exchange(1);
  MPI_Finalize();
  return 0;
}
