/* Asks the loader for MPI in every way that programs do. Each digit of the result is one answer. */
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <stddef.h>

int MPI_Init(int* argc, char*** argv) __attribute__((weak));

/* 1 for a symbol, and 2 for an error. It must be exactly one of them. */
static int answer(void* library) {
  const int found = dlsym(library, "MPI_Barrier") != NULL;
  return found + 2 * (dlerror() != NULL);
}

int look_up(void) { return 100 * answer(RTLD_DEFAULT) + 10 * answer(RTLD_NEXT) + answer(dlopen(NULL, RTLD_LAZY)); }

#ifdef WITH_MAIN
#include <stdio.h>
int main(void) { printf("%d %d\n", MPI_Init != NULL, look_up()); }
#endif
