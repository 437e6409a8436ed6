/* A steady job of as many 2 ms steps as the argument says. Each has messages with ever new tags, and a collective. */
#include "../programs/scenario.h"

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  begin();
  for (int step = 0, got = 0; step < strtol(argv[1], NULL, 10); step++) {
    for (int message = 0; message < 20; message++) {
      MPI_Request requests[2];
      MPI_Irecv(&got, 1, MPI_INT, (rank + size - 1) % size, step, WORLD, &requests[0]);
      MPI_Isend(&step, 1, MPI_INT, (rank + 1) % size, step, WORLD, &requests[1]);
      MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Allreduce(&step, &got, 1, MPI_INT, MPI_SUM, WORLD);
#pragma omp parallel num_threads(2)
    nap(1 + rank);
  }
  MPI_Finalize();
  return 0;
}
