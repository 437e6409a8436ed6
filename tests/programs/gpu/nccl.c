/* Stands in for NCCL, whose communicators each have a thread that sleeps in the library. */
#include <poll.h>
#include <pthread.h>

static void* ncclProxyService(void* unused) {
  while (poll(NULL, 0, 500) >= 0) continue;
  return unused;
}

int ncclCommInitRank(void) {
  pthread_t thread;
  return pthread_create(&thread, NULL, ncclProxyService, NULL);
}
