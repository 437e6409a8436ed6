/* Two threads of one rank exchange messages as fast as they can, so that their calls often return together.
   Both poll for every tenth. The second one makes its first call while the first one waits for it. */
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

static void* greet_and_exchange(void* side_address) {
  nap(20);
  MPI_Send(&rank, 1, MPI_INT, rank, 2, WORLD);
  return exchange(side_address);
}

int main(void) {
  int sides[2] = {0, 1};
  int got = 0;
  pthread_t other;
  MPI_Request greeting;
  begin();
  MPI_Irecv(&got, 1, MPI_INT, rank, 2, WORLD, &greeting);
  pthread_create(&other, NULL, greet_and_exchange, &sides[1]);
  MPI_Wait(&greeting, MPI_STATUS_IGNORE);
  exchange(&sides[0]);
  pthread_join(other, NULL);
  MPI_Finalize();
  return 0;
}
