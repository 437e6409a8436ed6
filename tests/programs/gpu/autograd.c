/* Stands in for PyTorch's engine, which runs the backward pass on a thread of its own while the caller sleeps. */
#define _GNU_SOURCE
#include <pthread.h>

static void* run_engine(void* synchronise) {
  pthread_setname_np(pthread_self(), "pt_autograd_0");
  return ((int (*)(void))synchronise)() ? synchronise : NULL;
}

int backward(void* synchronise) {
  pthread_t thread;
  return pthread_create(&thread, NULL, run_engine, synchronise) || pthread_join(thread, NULL);
}
