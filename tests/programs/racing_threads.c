/* Two threads of one rank exchange messages as fast as they can, so that their calls often return together.
   Both poll for every tenth. */
#include <pthread.h>
#include <sched.h>

#include "scenario.h"

static void* exchange(void* side_address) {
  const int side = *(int*)side_address;
  for (int step = 0, got = 0; step < 8000; step++) {
    MPI_Request sent;
    MPI_Request received;
    MPI_Isend(&step, 1, MPI_INT, rank, side, WORLD, &sent);
    if (step % 10 == 0) {
      MPI_Irecv(&got, 1, MPI_INT, rank, 1 - side, WORLD, &received);
      for (int done = 0; !done; sched_yield()) MPI_Test(&received, &done, MPI_STATUS_IGNORE);
    } else {
      MPI_Recv(&got, 1, MPI_INT, rank, 1 - side, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&sent, MPI_STATUS_IGNORE);
    EXPECT(got == step);
  }
  return NULL;
}

int main(void) {
  int sides[2] = {0, 1};
  pthread_t other;
  begin();
  pthread_create(&other, NULL, exchange, &sides[1]);
  exchange(&sides[0]);
  pthread_join(other, NULL);
  MPI_Finalize();
  return 0;
}
