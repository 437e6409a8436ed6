/* polling KIND: rank 1 polls for a message that never comes. The kind says what else it and rank 0 do.
   A third rank waits for them in a barrier. */
#include "scenario.h"

APART void await_licence(void) { nap(100000); }

APART void between_polls(void) { nap(1); }

APART void integrate(void) { SPIN(1) }

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  begin();
  int value = 0;
  if (rank == 2) MPI_Barrier(WORLD);
  if (rank == 0 && !strncmp(argv[1], "blocks", 6)) MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank == 0 && !strcmp(argv[1], "sleeps")) await_licence();
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&value, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
  const int naps = strstr(argv[1], "nap") != NULL;
  const int probes = !strcmp(argv[1], "probe");
  const int works = !strcmp(argv[1], "work");
  for (int has_come = 0; !has_come;) {
    if (probes) MPI_Iprobe(1 - rank, 1, WORLD, &has_come, MPI_STATUS_IGNORE);
    if (!probes) MPI_Test(&request, &has_come, MPI_STATUS_IGNORE);
    if (naps) between_polls();
    if (works) integrate();
  }
  MPI_Finalize();
  return 0;
}
