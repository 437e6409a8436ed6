/* Ranks pass messages round a ring and reduce, with a pause of as many milliseconds as the argument says, until told
   "stop". Rank 0 then prints how many messages and events there were. */
#include "scenario.h"

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  const long pause = strtol(argv[1], NULL, 10);
  int steps = 0;
  begin();
  for (int got = 0, last = 0; !last; steps++) {
    MPI_Request requests[2];
    if (pause > 0) nap(pause + (steps % size == rank));
#ifdef _OPENMP
#pragma omp parallel for num_threads(2)
    for (int thread = 0; thread < 2; thread++) nap(thread * pause);
#endif
    MPI_Irecv(&got, 1, MPI_INT, (rank + size - 1) % size, steps % 3, WORLD, &requests[0]);
    MPI_Isend(&steps, 1, MPI_INT, (rank + 1) % size, steps % 3, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    EXPECT(got == steps);
    last = rank == 0 && steps % 16 == 0 && told("stop");
    MPI_Allreduce(MPI_IN_PLACE, &last, 1, MPI_INT, MPI_MAX, WORLD);
  }
  if (rank == 0) report("messages", (double)steps * size);
  if (rank == 0) report("events", (5.0 * steps + 3) * size);
  MPI_Finalize();
  return 0;
}
