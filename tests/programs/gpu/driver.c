/* Stands in for CUDA's driver. A kernel is only a length of time. It is built stripped, and one of its entries
 * only jumps on to a function without a name. */
#include <signal.h>

#include "board.h"

/* A launch waits while the GPU has work for so many seconds. */
static const double kQueue = 0.05;

static struct Context* own;
static int sleeps;

__attribute__((noinline)) static int wait_until(double end) {
  while (now() < end) {
    if (sleeps) usleep(1 + (unsigned)(1e6 * (end > now() ? end - now() : 0)) % 1000000);
  }
  return now() < end;
}

__attribute__((noinline)) static int finish(void) {
  double last = 0;
  for (const struct Context* peer = board()->contexts;
       own->spinning_since > 0 && peer < board()->contexts + board()->count; ++peer) {
    if (kill(peer->process, 0) != 0) continue;
    while (peer->collectives < own->collectives) wait_until(now() + 1e-3);
    if (peer->arrived[own->collectives % 2] > last) last = peer->arrived[own->collectives % 2];
  }
  if (last > 0) {
    own->launched += last - own->spinning_since;
    own->spinning_since = 0;
    own->busy_until = last;
  }
  return wait_until(own->busy_until);
}

static int living(void) {
  int count = 0;
  for (int index = 0; index < board()->count; ++index) count += kill(board()->contexts[index].process, 0) == 0;
  return count;
}

int cuCtxCreate(int device, int megabytes, int blocks) {
  own = &board()->contexts[board()->count++];
  *own = (struct Context){.process = getpid(), .device = device, .percent = -1, .megabytes = megabytes};
  sleeps = blocks;
  return 0;
}

int cuLaunchKernel(int milliseconds) {
  wait_until(own->busy_until - kQueue);
  own->launched += 1e-3 * milliseconds;
  own->busy_until = (own->busy_until > now() ? own->busy_until : now()) + 1e-3 * milliseconds;
  return 0;
}

/* It spins on the GPU until all `ranks` have come to theirs. */
int cuLaunchCollectiveKernel(int ranks) {
  while (own->collectives == 0 && living() < ranks) usleep(1000);
  own->spinning_since = own->arrived[(own->collectives + 1) % 2] = own->busy_until > now() ? own->busy_until : now();
  ++own->collectives;
  return 0;
}

int cuStreamSynchronize(void) { return finish() != 0; }
int cuMemcpyDtoH_v2(void) { return finish(); }

/* The real runtime asks this first, within whichever call the program makes. It takes two seconds, and then has the
 * runtime give up, since no stand-in passes the checks that would follow. */
int cuDriverGetVersion(int* version) {
  *version = 0;
  sleeps = getenv("DRIVER_SLEEPS") != NULL;
  return wait_until(now() + 2);
}
