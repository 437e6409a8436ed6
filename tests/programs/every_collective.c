/* On 3 ranks, rank 0 is late for each blocking collective, and rank 2 times its wait. Ignored arguments are null. */
#include "scenario.h"

#define LATE(function, ...)                   \
  do {                                        \
    double waited = 0;                        \
    MPI_Barrier(quiet);                       \
    if (rank == 0) nap(150);                  \
    TIMED(waited, function(__VA_ARGS__));     \
    if (rank == 2) report(#function, waited); \
  } while (0)

int main(void) {
  int out[3] = {0};
  int in[3] = {0};
  const int ones[3] = {1, 1, 1};
  const int offsets[3] = {0, 1, 2};
  MPI_Comm quiet = MPI_COMM_NULL;
  begin();
  MPI_Comm_dup(WORLD, &quiet);
  MPI_Datatype type_on_0 = rank == 0 ? MPI_INT : MPI_DATATYPE_NULL;
  MPI_Datatype type_on_2 = rank == 2 ? MPI_INT : MPI_DATATYPE_NULL;
  LATE(MPI_Bcast, out, 1, MPI_INT, 0, WORLD);
  LATE(MPI_Scatter, out, 1, type_on_0, in, 1, MPI_INT, 0, WORLD);
  LATE(MPI_Scatterv, out, rank == 0 ? ones : NULL, offsets, type_on_0, in, 1, MPI_INT, 0, WORLD);
  LATE(MPI_Reduce, out, in, 1, MPI_INT, MPI_SUM, 2, WORLD);
  LATE(MPI_Gather, out, 1, MPI_INT, in, 1, type_on_2, 2, WORLD);
  LATE(MPI_Gatherv, out, 1, MPI_INT, in, rank == 2 ? ones : NULL, offsets, type_on_2, 2, WORLD);
  LATE(MPI_Allreduce, MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM, WORLD);
  LATE(MPI_Allgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 1, MPI_INT, WORLD);
  LATE(MPI_Allgatherv, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, ones, offsets, MPI_INT, WORLD);
  LATE(MPI_Alltoall, out, 1, MPI_INT, in, 1, MPI_INT, WORLD);
  LATE(MPI_Reduce_scatter, out, in, ones, MPI_INT, MPI_SUM, WORLD);
  LATE(MPI_Reduce_scatter_block, out, in, 1, MPI_INT, MPI_SUM, WORLD);
  LATE(MPI_Scan, out, in, 1, MPI_INT, MPI_SUM, WORLD);
  LATE(MPI_Exscan, out, in, 1, MPI_INT, MPI_SUM, WORLD);
  MPI_Finalize();
  return 0;
}
