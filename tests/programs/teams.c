/* teams KIND [STEPS [MILLISECONDS_ASLEEP_BEFORE [AND_AT_WORK]]]: two threads on each rank, which lose time in one way
   and time that themselves. Built with -DALONE, it has no MPI. */
#include <omp.h>
#include <pthread.h>

#ifdef ALONE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static int rank;
#else
#include "scenario.h"
#endif

#define SLEEPS(name) \
  __attribute__((noinline)) void name(int milliseconds) { usleep(1000 * milliseconds); }
SLEEPS(move_on)
SLEEPS(relax)
SLEEPS(sort_cells)
SLEEPS(deposit)

__attribute__((noinline)) void crunch(void) {
  for (volatile int round = 0; round < 10000000; round++) {
  }
}

__attribute__((noinline)) void read_mesh(int milliseconds) {
  for (const double end = omp_get_wtime() + milliseconds / 1e3; omp_get_wtime() < end;) {
    for (volatile int node = 0; node < 100000; node++) {
    }
  }
}

static double at_barriers, for_locks, in_serial;

/* Each thread calls it just before a barrier, and one calls the second after it. */
static double arrivals[2];
static void arrive(void) { arrivals[omp_get_thread_num()] = omp_get_wtime(); }
static void add_gap(void) {
  at_barriers += arrivals[0] > arrivals[1] ? arrivals[0] - arrivals[1] : arrivals[1] - arrivals[0];
}

static void uneven(int extra) {
#pragma omp parallel num_threads(2)
  {
    move_on(10);
    if (omp_get_thread_num() == 1) relax(extra);
    arrive();
  }
  add_gap();
}

/* Only the main thread's stack has the functions around a region. */
__attribute__((noinline)) void lopsided(void) {
#pragma omp parallel num_threads(2)
  {
    relax(omp_get_thread_num() == 0 ? 80 : 30);
    arrive();
  }
  add_gap();
}

static void uneven_loop(void) {
#pragma omp parallel num_threads(2)
  {
#pragma omp for schedule(dynamic)
    for (int block = 0; block < 2; block++) {
      block == 0 ? move_on(20) : relax(70);
      arrivals[block] = omp_get_wtime();
    }
    move_on(1);
  }
  add_gap();
}

static void queue(omp_lock_t* lock) {
#pragma omp parallel num_threads(2) reduction(+ : for_locks)
  {
    const double asked = omp_get_wtime();
    if (lock != NULL) {
      omp_set_lock(lock);
      for_locks += omp_get_wtime() - asked;
      deposit(30);
      omp_unset_lock(lock);
    } else {
#pragma omp critical
      {
        for_locks += omp_get_wtime() - asked;
        deposit(30);
      }
    }
    arrive();
  }
  add_gap();
}

static void serial(void) {
  uneven(0);
  in_serial -= omp_get_wtime();
  sort_cells(50);
  in_serial += omp_get_wtime();
}

static void in_order(void) {
#pragma omp parallel for ordered(1) num_threads(2) schedule(static, 1)
  for (int row = 0; row < 8; row++) {
#pragma omp ordered depend(sink : row - 1)
    deposit(15);
#pragma omp ordered depend(source)
  }
}

static void handed_round(void) {
#pragma omp parallel num_threads(2)
  {
    int value = 0;
#pragma omp single copyprivate(value)
    {
      sort_cells(50);
      value = 10;
    }
    move_on(value);
  }
}

/* The long iteration takes less time than all the short ones together. */
static void one_long_iteration(void) {
#pragma omp parallel for schedule(dynamic) num_threads(2)
  for (int item = 0; item < 7; item++) item == 6 ? relax(50) : move_on(item == 0 ? 18 : 15);
}

static void with_team_of(int threads, int milliseconds) {
#pragma omp parallel num_threads(threads)
  threads > 2 ? move_on(milliseconds) : relax(milliseconds);
}

static int count_in_tasks(void) {
  int done = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int task = 0; task < 4; task++) {
#pragma omp task shared(done)
    {
      move_on(5);
#pragma omp atomic
      done++;
    }
  }
  return done;
}

static int count_in_nested_teams(void) {
  int done = 0;
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2) reduction(+ : done)
#pragma omp parallel num_threads(2) reduction(+ : done)
  {
    move_on(5);
#pragma omp barrier
    done++;
  }
  return done;
}

static int count_in_short_regions(void) {
  int done = 0;
  for (int region = 0; region < 200; region++) {
#pragma omp parallel for num_threads(2) schedule(dynamic, 2) reduction(+ : done)
    for (int item = 0; item < 4; item++) done++;
  }
  return done / 200;
}

static void* in_other_thread(void* unused) {
  uneven(0);
  return unused;
}

static int step(const char* kind, omp_lock_t* lock) {
  if (!strcmp(kind, "even")) uneven(0);
  if (!strcmp(kind, "uneven") || !strcmp(kind, "far")) uneven(!strcmp(kind, "far") && rank == 0 ? 0 : 50);
  if (!strcmp(kind, "loop")) uneven_loop();
  if (!strcmp(kind, "lopsided")) lopsided();
  if (!strcmp(kind, "critical") || !strcmp(kind, "lock")) queue(!strcmp(kind, "lock") ? lock : NULL);
  if (!strcmp(kind, "serial")) serial();
  if (!strcmp(kind, "depend")) in_order();
  if (!strcmp(kind, "copy")) handed_round();
  if (!strcmp(kind, "long")) one_long_iteration();
  if (!strcmp(kind, "narrow")) with_team_of(8, 10);
  if (!strcmp(kind, "narrow") || !strcmp(kind, "once_wide")) with_team_of(2, 50);
  if (!strcmp(kind, "crunch")) {
#pragma omp parallel num_threads(2)
    crunch();
  }
  if (!strcmp(kind, "crunch_alone")) {
    with_team_of(2, 5);
    for (int round = 0; round < 4; round++) crunch();
  }
  pthread_t thread;
  if (!strcmp(kind, "elsewhere") && pthread_create(&thread, NULL, in_other_thread, NULL) == 0)
    pthread_join(thread, NULL);
  return !strcmp(kind, "tasks")    ? count_in_tasks()
         : !strcmp(kind, "nested") ? count_in_nested_teams()
         : !strcmp(kind, "short")  ? count_in_short_regions()
                                   : 4;
}

int main(int argc, char** argv) {
#ifndef ALONE
  begin();
#endif
  omp_lock_t lock;
  omp_init_lock(&lock);
  if (argc > 3) move_on((int)strtol(argv[3], NULL, 10));
  if (argc > 4) read_mesh((int)strtol(argv[4], NULL, 10));
  if (!strcmp(argv[1], "once_wide")) with_team_of(16, 0);
  for (long left = argc > 2 ? strtol(argv[2], NULL, 10) : 40; left > 0; left--) {
    if (step(argv[1], &lock) != 4) return 70;
#ifndef ALONE
    MPI_Barrier(WORLD);
#endif
  }
  printf("wait_omp_barrier %d %.6f\nwait_omp_lock %d %.6f\nomp_idle %d %.6f\n", rank, at_barriers, rank, for_locks,
         rank, in_serial);
#ifndef ALONE
  MPI_Finalize();
#endif
  return 0;
}
