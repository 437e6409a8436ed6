/* Prints what an empty parallel region of two threads takes. */
#include <omp.h>
#include <stdio.h>

int main(void) {
  enum { kRegions = 500000 };
  const double start = omp_get_wtime();
  for (int region = 0; region < kRegions; region++) {
#pragma omp parallel num_threads(2)
    __asm__ volatile("");
  }
  printf("nanoseconds %.1f\n", 1e9 * (omp_get_wtime() - start) / kRegions);
  return 0;
}
