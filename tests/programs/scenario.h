/* Helpers for MPI programs that plant waits. A program times its own waits, so tests hold on a busy machine. */
#pragma once
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define EXPECT(condition)                                                     \
  do {                                                                        \
    if (!(condition)) {                                                       \
      fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
      exit(70);                                                               \
    }                                                                         \
  } while (0)

/* Adds the time that a statement takes to a variable. */
#define TIMED(total, statement)       \
  do {                                \
    const double began = MPI_Wtime(); \
    statement;                        \
    (total) += MPI_Wtime() - began;   \
  } while (0)

/* Keeps the CPU busy in the calling function itself, until this moment of MPI_Wtime. */
#define SPIN_UNTIL(moment)                                        \
  for (const double spin_end = (moment); MPI_Wtime() < spin_end;) \
    for (volatile int spin = 0; spin < 20000; spin++) {           \
    }
#define SPIN(milliseconds) SPIN_UNTIL(MPI_Wtime() + (milliseconds) / 1e3)
#define APART __attribute__((noinline))

static int rank, size;

static inline void begin(void) {
  int provided = 0;
  MPI_Init_thread(NULL, NULL, getenv("SCENARIO_THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  MPI_Barrier(WORLD);
}

/* No signal may cut it short. */
static inline void nap(long milliseconds) {
  const struct timespec span = {milliseconds / 1000, milliseconds % 1000 * 1000000};
  EXPECT(nanosleep(&span, NULL) == 0);
}

/* Tests steer a program by making files in its folder, and it answers in the same way. */
static inline int told(const char* file) { return access(file, F_OK) == 0; }

static inline void await(const char* file) {
  while (!told(file)) nap(5);
}

static inline void tell(const char* file) { fclose(fopen(file, "w")); }

static inline void report(const char* name, double seconds) {
  printf("%s %d %.9f\n", name, rank, seconds);
  fflush(stdout);
}
