/* Allocates on several threads, keeps sums in vector registers, and passes numbered messages, until told to stop.

   Each message holds its step. Rank 0 is late only with every fourth, which rank 1 receives at a line of its
   own. So a wait at the other line shows a wrong pair. It prints its longest pause. */
#include <pthread.h>

#include "scenario.h"

static _Atomic int stopping;

static void allocate(void) {
  char* blocks[32];
  for (int index = 0; index < 32; index++) blocks[index] = calloc(1, 16 + 997 * (size_t)index);
  for (int index = 0; index < 32; index++) EXPECT(blocks[index] != NULL);
  for (int index = 0; index < 32; index++) free(blocks[index]);
}

static void* keep_allocating(void* unused) {
  for (; !stopping; usleep(200)) allocate();
  return unused;
}

static void add_up(void) {
  typedef double Lanes __attribute__((vector_size(32)));
  Lanes sums = {0, 0, 0, 0};
  const volatile double one = 1;
  for (int count = 0; count < 20000; count++) sums += (Lanes){1, 2, 3, 4} * one;
  EXPECT(sums[0] == 20000 && sums[1] == 40000 && sums[2] == 60000 && sums[3] == 80000);
}

static void pass_four(MPI_Comm comm, int step) {
  int numbers[4] = {step};
  for (int index = 0; index < 4; index++) {
    if (rank == 0 && index == 0) SPIN(6)
    if (rank == 0) MPI_Send(numbers, 1 + index, MPI_INT, 0, 0, comm);
    if (rank == 1 && index == 0) MPI_Recv(numbers, 4, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE); /* waits */
    if (rank == 1 && index > 0) MPI_Recv(numbers, 4, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
    EXPECT(numbers[0] == step);
  }
}

int main(void) {
  MPI_Comm reversed;
  pthread_t threads[2];
  double longest = 0;
  begin();
  MPI_Comm_split(WORLD, 0, -rank, &reversed);
  for (int index = 0; index < 2; index++) pthread_create(&threads[index], NULL, keep_allocating, NULL);
  tell("running");
  for (int step = 0, stop = 0; !stop; step++) {
    double spent = 0;
    TIMED(spent, (allocate(), add_up(), pass_four(reversed, step)));
    longest = spent > longest && step > 20 ? spent : longest;
    stop = told("stop");
    if (step % 8 == 0) MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, WORLD);
    stop = stop && step % 8 == 0;
    if (step == 20) tell("warm");
  }
  stopping = 1;
  for (int index = 0; index < 2; index++) pthread_join(threads[index], NULL);
  if (rank == 1) report("longest", longest);
  MPI_Finalize();
  return 0;
}
