/* On rank 1, a second thread frees the datatype while the first waits with it in an exchange. That is legal. */
#include <malloc.h>
#include <pthread.h>
#include <string.h>

#include "scenario.h"

void __libc_free(void* memory);

/* So that whoever reads a freed type finds it empty. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's name is reserved */
void free(void* memory) {
  explicit_bzero(memory, malloc_usable_size(memory));
  __libc_free(memory);
}

static void* free_type(void* type) {
  nap(50);
  MPI_Type_free(type);
  return NULL;
}

int main(void) {
  const int counts[] = {1, 1};
  const int offsets[] = {0, 1};
  const int periodic = 1;
  int out[4] = {0};
  int in[4];
  MPI_Comm ring;
  begin();
  MPI_Cart_create(WORLD, 1, &size, &periodic, 0, &ring);
  for (int round = 0; round < 2; round++) {
    MPI_Datatype type;
    pthread_t thread = 0;
    MPI_Type_contiguous(2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Datatype freed = type;
    MPI_Barrier(WORLD);
    if (rank == 0) nap(200);
    if (rank == 1) pthread_create(&thread, NULL, free_type, (void*)&freed);
    // A library need not keep the type that it sends with, but must keep that of a receive.
    const int wide[] = {2, 2};
    const int wide_offsets[] = {0, 2};
    if (round == 0) MPI_Alltoallv(out, wide, wide_offsets, MPI_INT, in, counts, offsets, type, WORLD);
    if (round == 1) MPI_Neighbor_alltoall(out, 2, MPI_INT, in, 1, type, ring);
    if (rank == 1) pthread_join(thread, NULL);
  }
  MPI_Finalize();
  return 0;
}
