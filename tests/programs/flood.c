/* When told "flood", two ranks exchange 100,000 messages on several tags. When told "resume", rank 1 waits three times,
   or as often as the argument says. */
#include "scenario.h"

int main(int argc, char** argv) {
  int value = 0;
  double waited = 0;
  begin();
  await("flood");
  for (int step = 0; step < 100000; step++) {
    if (rank == 0) MPI_Send(&step, 1, MPI_INT, 1, step % 3, WORLD);
    if (rank == 1) MPI_Recv(&value, 1, MPI_INT, 0, step % 3, WORLD, MPI_STATUS_IGNORE);
    EXPECT(rank == 0 || value == step);
    if (step % 1000 == 0) MPI_Barrier(WORLD);
  }
  MPI_Barrier(WORLD);
  tell("flooded");
  await("resume");
  MPI_Barrier(WORLD);
  for (int step = 0; step < (argc > 1 ? strtol(argv[1], NULL, 10) : 3); step++) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) nap(200);
    if (rank == 0) MPI_Send(&step, 1, MPI_INT, 1, 0, WORLD);
    if (rank == 1) MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, &request);
    TIMED(waited, MPI_Wait(&request, MPI_STATUS_IGNORE));
  }
  if (rank == 1) report("MPI_Wait", waited);
  MPI_Finalize();
  return 0;
}
