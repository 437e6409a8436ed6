/* mendable uneven|spread: rank 1 has three times the others' work, or all have the same. */
#include "scenario.h"

APART void assemble(int milliseconds) { SPIN(milliseconds) }

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  begin();
  const int uneven = !strcmp(argv[1], "uneven");
  for (int step = 0; step < 20; step++) {
    assemble(!uneven ? 80 : rank == 1 ? 120 : 40);
    MPI_Barrier(WORLD);
  }
  MPI_Finalize();
  return 0;
}
