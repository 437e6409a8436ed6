/* Rank 0 is late for each of the operations whose waits Scalasca does not see, and the last rank times its own. */
#include "scenario.h"

#define LATE(name, statement)                  \
  do {                                         \
    double spent = 0;                          \
    MPI_Barrier(WORLD);                        \
    if (rank == 0) nap(150);                   \
    TIMED(spent, statement);                   \
    if (rank == size - 1) report(name, spent); \
  } while (0)

static int out[128], in[128], ones[128], offsets[128];

static void poll_for_message(void) {
  MPI_Request request;
  if (rank == 0) MPI_Send(out, 1, MPI_INT, size - 1, 0, WORLD);
  if (rank != size - 1) return;
  MPI_Irecv(in, 1, MPI_INT, 0, 0, WORLD, &request);
  /* A rank that loses its core between two polls is not in MPI meanwhile. */
  double on_core = 0;
  double last = MPI_Wtime();
  for (int done = 0; !done;) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    const double now = MPI_Wtime();
    if (now - last < 1e-3) on_core += now - last;
    last = now;
  }
  report("polls_on_core", on_core);
}

static void reduce_in_background(void) {
  MPI_Request requests[2];
  MPI_Ibarrier(WORLD, &requests[0]);
  MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void access_last_rank(MPI_Win window) {
  MPI_Group all;
  MPI_Group other;
  MPI_Comm_group(WORLD, &all);
  MPI_Group_incl(all, 1, &(int){rank == 0 ? size - 1 : 0}, &other);
  if (rank == 0) {
    MPI_Win_start(other, 0, window);
    MPI_Put(out, 1, MPI_INT, size - 1, 0, 1, MPI_INT, window);
    MPI_Win_complete(window);
  } else if (rank == size - 1) {
    MPI_Win_post(other, 0, window);
    MPI_Win_wait(window);
  }
}

int main(void) {
  MPI_Comm ring;
  MPI_Win window;
  MPI_File file;
  int* exposed = NULL;
  begin();
  for (int peer = 0; peer < size; peer++) {
    ones[peer] = 1;
    offsets[peer] = peer;
  }
  LATE("MPI_Alltoallv", MPI_Alltoallv(out, ones, offsets, MPI_INT, in, ones, offsets, MPI_INT, WORLD));
  LATE("MPI_Cart_create", MPI_Cart_create(WORLD, 1, &size, &(int){1}, 0, &ring));
  LATE("MPI_Neighbor_alltoall", MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, ring));
  LATE("MPI_Waitall", reduce_in_background());
  LATE("MPI_Test", poll_for_message());
  LATE("MPI_Win_allocate", MPI_Win_allocate(64, 4, MPI_INFO_NULL, WORLD, &exposed, &window));
  MPI_Win_fence(0, window);
  LATE("MPI_Win_fence", MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
  LATE("MPI_Win_wait", access_last_rank(window));
  MPI_Win_free(&window);
  LATE("MPI_File_open", MPI_File_open(WORLD, "shared.out", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
  MPI_File_write_at_all(file, 4L * rank, out, 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
#if MPI_VERSION >= 4
  if (rank == 0) MPI_Send_c(out, 1, MPI_INT, 1, 0, WORLD);
#else
  if (rank == 0) MPI_Send(out, 1, MPI_INT, 1, 0, WORLD);
#endif
  if (rank == 1) MPI_Recv(in, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
  return 0;
}
