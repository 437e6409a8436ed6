/* Asks in two ways whether its library has large counts, as mpi4py does, and prints the answers. */
#include <dlfcn.h>

#include "scenario.h"

#if MPI_VERSION < 4
int MPI_Send_c(void);
#endif
#pragma weak MPI_Send_c

int main(void) {
  const int before_init = MPI_Send_c != NULL;
  begin();
  printf("%d %d %d\n", before_init, MPI_Send_c != NULL, dlsym(dlopen(NULL, RTLD_LAZY), "MPI_Send_c") != NULL);
  MPI_Finalize();
  return 0;
}
