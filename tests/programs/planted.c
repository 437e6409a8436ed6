/* planted PATTERN CULPRIT FUNCTION EXTRA: every rank runs four kernels and then communicates. The culprit spends EXTRA
   milliseconds more in one kernel, which is never the hottest. Without a culprit, more than two ranks sleep instead of
   spinning, so that they are balanced on two cores too. */
#include "scenario.h"

static int sleeps;

#define KERNEL(name)                   \
  APART void name(long milliseconds) { \
    if (sleeps) nap(milliseconds);     \
    if (!sleeps) SPIN(milliseconds)    \
  }
KERNEL(advance_fields)
KERNEL(assemble_matrix)
KERNEL(sort_particles)
KERNEL(update_chemistry)

static void exchange_halo(void) {
  int out = 0;
  int in[2];
  MPI_Request requests[4];
  for (int side = 0; side < 2; side++) {
    const int peer = (rank + (side ? 1 : size - 1)) % size;
    MPI_Irecv(&in[side], 1, MPI_INT, peer, side, WORLD, &requests[side]);
    MPI_Isend(&out, 1, MPI_INT, peer, 1 - side, WORLD, &requests[2 + side]);
  }
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static void communicate(const char* pattern, int first) {
  const int place = (rank - first + size) % size;
  const int next = (rank + 1) % size;
  const int previous = (rank + size - 1) % size;
  int value = 0;
  int result = 0;
  if (!strcmp(pattern, "chain")) {
    if (place > 0) MPI_Recv(&value, 1, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
    if (place < size - 1) MPI_Send(&value, 1, MPI_INT, next, 0, WORLD);
  } else if (!strcmp(pattern, "handshake")) {
    if (place > 0) MPI_Ssend(&value, 1, MPI_INT, previous, 0, WORLD);
    if (place < size - 1) MPI_Recv(&value, 1, MPI_INT, next, 0, WORLD, MPI_STATUS_IGNORE);
  } else if (!strcmp(pattern, "ring")) {
    MPI_Sendrecv(&value, 1, MPI_INT, next, 0, &result, 1, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
  } else if (!strcmp(pattern, "halo")) {
    exchange_halo();
  } else if (!strcmp(pattern, "master")) {
    if (rank > 0) MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
    for (int worker = 1; rank == 0 && worker < size; worker++)
      MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
  } else if (!strcmp(pattern, "barrier")) {
    MPI_Barrier(WORLD);
  } else {
    EXPECT(!strcmp(pattern, "allreduce"));
    MPI_Allreduce(&value, &result, 1, MPI_INT, MPI_SUM, WORLD);
  }
}

int main(int argc, char** argv) {
  EXPECT(argc == 5);
  begin();
  const int culprit = (int)strtol(argv[2], NULL, 10);
  const long extra = rank == culprit ? strtol(argv[4], NULL, 10) : 0;
  sleeps = culprit < 0 && size > 2;
  for (int step = 0; step < (culprit < 0 ? 14 : 26); step++) {
    advance_fields(60);
    assemble_matrix(5 + (strcmp(argv[3], "assemble_matrix") ? 0 : extra));
    sort_particles(5 + (strcmp(argv[3], "sort_particles") ? 0 : extra));
    update_chemistry(5 + (strcmp(argv[3], "update_chemistry") ? 0 : extra));
    communicate(argv[1], culprit < 0 ? 0 : culprit);
  }
  MPI_Finalize();
  return 0;
}
