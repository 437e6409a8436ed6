/* A plug-in whose results are wrong if a part of its OpenMP calls goes to another runtime, or another version. */
#include <omp.h>

#ifndef EDITION
#define EDITION 0
#endif

int edition(void) {
  int seen = 0;
#pragma omp parallel num_threads(1)
  seen = EDITION;
  return seen;
}

int count_iterations(void) {
  int iterations = 0;
#pragma omp parallel for num_threads(3) reduction(+ : iterations)
  for (int i = 0; i < 600; i++) iterations++;
  return iterations;
}

int nest_locks(void) {
  omp_nest_lock_t lock;
  omp_init_nest_lock(&lock);
  omp_set_nest_lock(&lock);
  omp_set_nest_lock(&lock);
  return omp_test_nest_lock(&lock);
}

#ifdef WITH_MAIN
#include <stdio.h>
int main(void) { printf("%d %d\n", count_iterations(), nest_locks()); }
#endif
