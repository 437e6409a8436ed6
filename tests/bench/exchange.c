/* As many steps as the argument says, with the calls that LAMMPS makes: two exchanges by Irecv, Send and Wait, and an
   Allreduce every tenth step. It pauses often, so that a collector on a small machine keeps up. Prints its calls. */
#include "../programs/scenario.h"

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  const long steps = strtol(argv[1], NULL, 10);
  double out[32] = {0};
  double in[32];
  begin();
  for (long step = 0; step < steps; step++) {
    for (int way = 1; way >= -1; way -= 2) {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Irecv(in, 32, MPI_DOUBLE, (rank + size - way) % size, 0, WORLD, &request);
      MPI_Send(out, 24 + (int)(step / 20 % 8), MPI_DOUBLE, (rank + size + way) % size, 0, WORLD);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (step % 10 == 9) MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    if (step % 500 == 499) nap(4);
  }
  if (rank == 0) report("calls", 6.1 * (double)steps * size);
  MPI_Finalize();
  return 0;
}
