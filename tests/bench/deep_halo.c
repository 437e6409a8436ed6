/* Prints the nanoseconds for a call as applications make it: a dozen frames deep, on a duplicate communicator, with
   threads allowed. The bursts are so short and frequent that the collector reads the ring during them. */
#include "../programs/scenario.h"

enum { kBursts = 200, kSteps = 500, kCallsInStep = 6, kFrames = 12 };

static int ascending(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) - (*(const double*)left < *(const double*)right);
}

static APART void step(MPI_Comm comm, int frames_to_go) {
  static double cells[4];
  MPI_Request requests[4];
  if (frames_to_go > 0) {
    step(comm, frames_to_go - 1);
    return;
  }
  for (int tag = 0; tag < 2; tag++) {
    MPI_Irecv(&cells[tag], 1, MPI_DOUBLE, 0, tag, comm, &requests[tag]);
    MPI_Isend(&cells[2 + tag], 1, MPI_DOUBLE, 0, tag, comm, &requests[2 + tag]);
  }
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  MPI_Allreduce(&cells[2], &cells[0], 1, MPI_DOUBLE, MPI_SUM, comm);
}

int main(void) {
  int provided = 0;
  double bursts[kBursts] = {0};
  MPI_Comm own;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_dup(WORLD, &own);
  for (int burst = 0; burst < kBursts; burst++) {
    TIMED(bursts[burst], for (int turn = 0; turn < kSteps; turn++) step(own, kFrames));
    nap(6);
  }
  qsort(bursts, kBursts, sizeof *bursts, ascending);
  printf("nanoseconds %.2f\n", bursts[kBursts / 2] * 1e9 / kSteps / kCallsInStep);
  MPI_Finalize();
  return 0;
}
