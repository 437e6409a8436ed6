/* The simulated GPUs of a node, which the stand-ins for NVIDIA's libraries share. tests/support/gpus.py makes the file.
 */
#pragma once
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "clock.h"

enum { kMostContexts = 32 };

struct Context {
  int process, device;
  int percent; /* Its fixed use, or -1 if it launches kernels. */
  int megabytes;
  double launched;       /* The length of all its kernels, also of those that are yet to run. */
  double busy_until;     /* When the last of them ends. */
  double spinning_since; /* In a collective kernel, or 0. */
  double arrived[2];     /* At its latest even and odd collective. */
  atomic_long collectives;
};

struct Board {
  int devices, instances, hangs;
  atomic_int count;
  struct Context contexts[kMostContexts];
};

static inline struct Board* board(void) {
  static struct Board* shared;
  if (!shared) shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, open("gpus", O_RDWR), 0);
  return shared;
}
