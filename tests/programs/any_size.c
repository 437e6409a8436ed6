/* A brief job that needs no arguments, on any number of ranks. */
#include "scenario.h"

int main(void) {
  begin();
  int own = rank;
  int other = 0;
  MPI_Sendrecv(&own, 1, MPI_INT, (rank + 1) % size, 0, &other, 1, MPI_INT, (rank + size - 1) % size, 0, WORLD,
               MPI_STATUS_IGNORE);
  MPI_Allreduce(&own, &other, 1, MPI_INT, MPI_SUM, WORLD);
  return MPI_Finalize();
}
