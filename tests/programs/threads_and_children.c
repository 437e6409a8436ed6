/* 300 short-lived threads a rank exchange 20 messages each, six threads at a time, while the rank forks. */
#include <pthread.h>
#include <sys/wait.h>

#include "scenario.h"

static void* exchange(void* tag_address) {
  const int tag = *(int*)tag_address;
  for (int step = 0, got = 0; step < 20; step++) {
    MPI_Request requests[2];
    MPI_Irecv(&got, 1, MPI_INT, 1 - rank, tag, WORLD, &requests[0]);
    MPI_Isend(&step, 1, MPI_INT, 1 - rank, tag, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    EXPECT(got == step);
  }
  return NULL;
}

int main(void) {
  int tags[6] = {0, 1, 2, 3, 4, 5};
  begin();
  for (int round = 0; round < 50; round++) {
    pthread_t threads[6];
    for (int i = 0; i < 6; i++) pthread_create(&threads[i], NULL, exchange, &tags[i]);
    int status = 0;
    const pid_t child = round % 10 == 0 ? fork() : -1;
    if (child == 0) _exit(execlp("true", "true", NULL));
    EXPECT(child < 0 || (waitpid(child, &status, 0) == child && status == 0));
    for (int i = 0; i < 6; i++) pthread_join(threads[i], NULL);
  }
  MPI_Finalize();
  return 0;
}
