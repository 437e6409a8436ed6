/* trouble KIND: two ranks with one kind of bottleneck, while there is no file "mend" and until there is one "stop". */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>

#include "../../include/waitline.h"
#include "scenario.h"

/* The browser test gives it a name that looks like markup. */
#ifdef SYMBOL
void extra_work(void) __asm__(SYMBOL);
#endif
APART void extra_work(void){SPIN(40)}

APART void write_checkpoint(void) {
  nap(37);
}

/* A fixed amount of work, which takes longer on a shared core. */
APART void fixed_work(void) {
  struct timespec used = {0, 0};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  for (const long long end = used.tv_sec * 1000000000LL + used.tv_nsec + 30000000;
       used.tv_sec * 1000000000LL + used.tv_nsec < end;) {
    for (volatile int spin = 0; spin < 20000; spin++) {
    }
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  }
}

static void* hog(void* unused) {
  for (volatile int forever = 1; forever;) {
  }
  return unused;
}

static void share_own_core(void) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  for (int core = 0, skip = rank % CPU_COUNT(&cores); core < CPU_SETSIZE; core++) {
    if (CPU_ISSET(core, &cores) && skip-- != 0) CPU_CLR(core, &cores);
  }
  sched_setaffinity(0, sizeof cores, &cores);
  pthread_t thread;
  for (int count = 0; rank == 1 && count < 2; count++) pthread_create(&thread, NULL, hog, NULL);
}

static void receive_in_wrong_order(void) {
  int value = 0;
  if (rank == 1) {
    MPI_Send(&value, 1, MPI_INT, 0, 1, WORLD);
    nap(40);
    MPI_Send(&value, 1, MPI_INT, 0, 2, WORLD);
  } else {
    MPI_Recv(&value, 1, MPI_INT, 1, 2, WORLD, MPI_STATUS_IGNORE);
    nap(40);
    MPI_Recv(&value, 1, MPI_INT, 1, 1, WORLD, MPI_STATUS_IGNORE);
  }
}

static void send_one_by_one(void) {
  for (int count = 0, value = 0; count < 10000; count++)
    MPI_Sendrecv(&count, 1, MPI_INT, 1 - rank, 0, &value, 1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
  nap(10);
}

static void misbehave(const char* kind) {
  if (!strcmp(kind, "work") && rank == 1) extra_work();
  if (!strcmp(kind, "sleep") && rank == 1) write_checkpoint();
  if (!strcmp(kind, "hog")) fixed_work();
  if (!strcmp(kind, "order")) receive_in_wrong_order();
  if (!strcmp(kind, "tiny")) send_one_by_one();
  if (!strcmp(kind, "region")) {
    waitline_begin("time step");
    waitline_begin("mesh refinement");
    if (rank == 1) extra_work();
    waitline_end();
    waitline_end();
  }
  while (!strcmp(kind, "stall") && rank == 1 && !told("mend")) extra_work();
  int value = 0;
  if (!strcmp(kind, "deadlock")) MPI_Ssend(&value, 1, MPI_INT, 1 - rank, 0, WORLD);
}

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  begin();
  if (!strcmp(argv[1], "hog")) share_own_core();
  for (int seen[2] = {0, 0}; !seen[1];) {
    if (seen[0]) {
      nap(200);
    } else {
      misbehave(argv[1]);
    }
    seen[0] = told("mend");
    seen[1] = told("stop");
    MPI_Allreduce(MPI_IN_PLACE, seen, 2, MPI_INT, MPI_MAX, WORLD);
  }
  MPI_Finalize();
  return 0;
}
