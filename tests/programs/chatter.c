/* chatter SECONDS: ranks exchange a million messages a second. Between batches, rank 1 works longer than the others. */
#include "scenario.h"

static APART void relax(void) { SPIN(1); }
static APART void refine(void) { SPIN(2); }

int main(int argc, char** argv) {
  static char out[1024];
  static char in[1024];
  double waited = 0;
  double in_mpi = 0;
  double messages = 0;
  EXPECT(argc == 2);
  begin();
  const double start = MPI_Wtime();
  for (int goes_on = 1; goes_on;) {
    relax();
    if (rank == 1) refine();
    goes_on = MPI_Wtime() < start + strtod(argv[1], NULL);
    TIMED(waited, MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_LAND, WORLD));
    for (int turn = 0; turn < 1000; turn++, messages++) {
      TIMED(in_mpi, MPI_Sendrecv(out, sizeof out, MPI_CHAR, (rank + 1) % size, turn % 3, in, sizeof in, MPI_CHAR,
                                 (rank + size - 1) % size, turn % 3, WORLD, MPI_STATUS_IGNORE));
    }
  }
  if (rank == 0) report("waited", waited);
  if (rank == 0) report("messages", messages * size);
  if (rank == 1) report("useful", MPI_Wtime() - start - waited - in_mpi);
  MPI_Finalize();
  return 0;
}
