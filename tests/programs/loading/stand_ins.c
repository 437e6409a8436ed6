/* Serial stand-ins for OpenMP's locks and for MPI, as libraries bring them. With -DPROFILING, an MPI of its own kind.
   With -DUSER, their caller. */
#ifndef EDITION
#define EDITION 0
#endif

void omp_set_lock(int* lock);
int MPI_Init(int* argc, char*** argv);
int MPI_Barrier(long comm);

#ifdef USER
int lock_twice(void) {
  int lock = 0;
  omp_set_lock(&lock);
  omp_set_lock(&lock);
  return lock;
}
int start(void) { return MPI_Init(0, 0) + 1; }
int meet(void) { return MPI_Barrier(1L << 40U) + 1; }
int meet_by_tail_call(void) { return MPI_Barrier(1L << 40U); }
#else
void omp_set_lock(int* lock) { ++*lock; }
int MPI_Init(int* argc, char*** argv) { return argc == 0 && argv == 0 ? 10 + EDITION : 0; }
int MPI_Barrier(long comm) { return comm == 1L << 40U ? 20 + EDITION : 0; }
#ifdef PROFILING
int PMPI_Init(int* argc, char*** argv) __attribute__((alias("MPI_Init")));
#endif
#endif
