/* causes KIND [STEPS]: two ranks, in ways that could be taken for another cause. */
#include <sys/syscall.h>

#include "scenario.h"

APART void update_interior(void) { nap(40); }
APART void update_edges(void) { nap(40); }

/* The rank that begins first computes before it completes its half. */
static void overlap(int sender_computes) {
  static char data[1 << 20];
  MPI_Request request;
  if (rank == 0) {
    sender_computes ? MPI_Isend(data, sizeof data, MPI_CHAR, 1, 0, WORLD, &request)
                    : MPI_Irecv(data, sizeof data, MPI_CHAR, 1, 0, WORLD, &request);
    update_interior();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    nap(1);
    sender_computes ? MPI_Recv(data, sizeof data, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE)
                    : MPI_Send(data, sizeof data, MPI_CHAR, 0, 0, WORLD);
    update_edges();
  }
}

APART void inner_loop(volatile char* values, int milliseconds) {
  SPIN(milliseconds)
  values[0] = 1;
}

/* It sleeps below a frame that has only a frame pointer to be found by, with old frames among its variables. */
__attribute__((noinline, optimize("no-omit-frame-pointer"))) void doze(volatile char* values, long milliseconds) {
  volatile char untouched[600];
  struct timespec span = {0, milliseconds * 1000000};
  untouched[0] = 0;
  syscall(SYS_nanosleep, &span, NULL);
  values[0] = untouched[0];
}

APART void with_large_frame(int sleeps, int milliseconds) {
  volatile char values[200000];
  sleeps ? doze(values, milliseconds) : inner_loop(values, milliseconds);
  values[1] = values[0];
}

static volatile int after_call;
APART void advance(int sleeps) {
  with_large_frame(sleeps, 10);
  after_call = 1;
}
APART void refine(int sleeps) {
  with_large_frame(sleeps, 50);
  after_call = 2;
}

int main(int argc, char** argv) {
  begin();
  const int sleeps = strcmp(argv[1], "large_frame_asleep") == 0;
  for (long step = 0; step < (argc > 2 ? strtol(argv[2], NULL, 10) : 30); step++) {
    if (strncmp(argv[1], "large_frame", strlen("large_frame")) == 0) {
      advance(sleeps);
      if (rank == 1) refine(sleeps);
    } else {
      overlap(strcmp(argv[1], "isend") == 0);
    }
    MPI_Barrier(WORLD);
  }
  return MPI_Finalize();
}
