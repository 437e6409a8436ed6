/* overlapping: on four ranks, messages within halves, and non-blocking collectives that end in different orders. */
#include "scenario.h"

int main(void) {
  begin();
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(WORLD, rank % 2, -rank, &half);
  int values[12] = {0};
  const int other = rank / 2;
  MPI_Sendrecv_replace(values, 1, MPI_INT, other, 0, other, 0, half, MPI_STATUS_IGNORE);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, values, 3, MPI_INT, WORLD);

  MPI_Request requests[2];
  MPI_Ibarrier(WORLD, &requests[0]);
  if (rank == 3) nap(200);
  MPI_Iallreduce(MPI_IN_PLACE, values, 1, MPI_INT, MPI_SUM, WORLD, &requests[1]);
  MPI_Wait(&requests[rank % 2], MPI_STATUS_IGNORE);
  MPI_Wait(&requests[1 - rank % 2], MPI_STATUS_IGNORE);
  MPI_Finalize();
  return 0;
}
