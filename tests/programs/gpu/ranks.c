/* MPI ranks on the simulated GPUs: KIND STEPS SLEEPS. With OpenMP, each step has a short parallel region too. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"

int cuCtxCreate(int device, int megabytes, int blocks);
int cuLaunchKernel(int milliseconds);
int cuMemcpyDtoH_v2(void);

__attribute__((noinline)) static void prepare(double seconds) {
  for (const double end = now() + seconds; now() < end;) continue;
}

__attribute__((noinline)) static void relax(int milliseconds) {
  cuLaunchKernel(milliseconds);
  cuMemcpyDtoH_v2();
  __asm__ volatile("");
}

int main(int count, char** arguments) {
  int rank = 0;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const char* kind = arguments[1];
  cuCtxCreate(strcmp(kind, "crowded") == 0 ? 0 : rank, 1000 * (rank + 1), (int)strtol(arguments[3], NULL, 10));
  for (long step = strtol(arguments[2], NULL, 10); step > 0; --step) {
#pragma omp parallel
    prepare(1e-4);
    if (strcmp(kind, "starved") == 0) prepare(0.06);
    relax(strcmp(kind, "starved") == 0 || (strcmp(kind, "uneven") == 0 && rank == 0) ? 20 : 80);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
