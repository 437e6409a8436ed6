/* Rank 1 waits for rank 0 in a solver. With -DSOLVER=NAME this is a library with that solver. Otherwise it is the
   program, which loads each library that is named in turn, or else runs a solver of its own. */
#include <dlfcn.h>

#include "scenario.h"

#define DEFINE_SOLVER(name)       \
  APART void name(int own_rank) { \
    if (own_rank == 0) SPIN(100)  \
    MPI_Barrier(WORLD);           \
    __asm__ volatile("");         \
  }

#ifdef SOLVER
DEFINE_SOLVER(SOLVER)
void (*const solver)(int) = SOLVER;
#else
#ifndef OWN
#define OWN own_solver
#endif
DEFINE_SOLVER(OWN)

int main(int argc, char** argv) {
  void* library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (getenv("SCENARIO_PAUSE")) {
    tell(getenv("OMPI_COMM_WORLD_RANK"));
    await("go");
  }
  begin();
  for (int step = 0; argc == 1 && step < 10; step++) OWN(rank);
  for (int index = 1; index < argc; index++) {
    if (index > 1) library = dlopen(argv[index], RTLD_NOW);
    EXPECT(library != NULL);
    void (*const solver)(int) = *(void (**)(int))dlsym(library, "solver");
    for (int step = 0; step < 10; step++) solver(rank);
    if (rank == 0) printf("%p\n", (void*)solver);
    dlclose(library);
  }
  MPI_Finalize();
  return 0;
}
#endif
