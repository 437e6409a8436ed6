/* Rank 1 waits for rank 0 in calls that few programs make. It prints, for each kind and call, how long they took. */
#include "scenario.h"

enum { kLarge = 1 << 20 };
static char data[kLarge];
static char buffer[4 * kLarge];
static double in_wait;
static int messages;

static void be_late(void) {
  MPI_Barrier(WORLD);
  if (rank == 0) nap(120);
}

#define PLANT(name, statement)             \
  do {                                     \
    double waited = 0;                     \
    be_late();                             \
    TIMED(waited, statement);              \
    if (rank == 1) report((name), waited); \
  } while (0)

static void buffer_sends(void) {
  void* detached = NULL;
  int bytes = 0;
  MPI_Request request;
  MPI_Buffer_attach(buffer, sizeof buffer);
  if (rank == 1) MPI_Bsend_init(data, kLarge, MPI_CHAR, 0, 0, WORLD, &request);
  // Open MPI gives the request another handle when it is started again.
  for (int round = 0; rank == 1 && round < 3; round++, messages++) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  if (rank == 0) nap(120);
  for (int round = 0; rank == 0 && round < 3; round++) MPI_Recv(data, kLarge, MPI_CHAR, 1, 0, WORLD, MPI_STATUS_IGNORE);
  double waited = 0;
  TIMED(waited, MPI_Buffer_detach(&detached, &bytes));
  if (rank == 1) report("late_receiver__MPI_Buffer_detach", waited);
  if (rank == 1) MPI_Request_free(&request);
}

static void pass_late(MPI_Comm comm, int peer) {
  int value = 0;
  be_late();
  if (rank == 0) MPI_Send(&value, 1, MPI_INT, peer, 0, comm);
  if (rank == 1) MPI_Recv(&value, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
  messages++;
}

static void wait_for_collective(MPI_Request* request) { TIMED(in_wait, MPI_Wait(request, MPI_STATUS_IGNORE)); }

static void make_communicators(MPI_Group group) {
  MPI_Comm made;
  MPI_Comm inter;
  MPI_Request request;
  PLANT("wait_setup__MPI_Comm_create_group", MPI_Comm_create_group(WORLD, group, 0, &made));
  PLANT("wait_setup__MPI_Intercomm_create", MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, 1 - rank, 0, &inter));
  PLANT("wait_setup__MPI_Comm_dup", MPI_Comm_dup(inter, &made));
  PLANT("wait_setup__MPI_Intercomm_merge", MPI_Intercomm_merge(inter, rank, &made));
  be_late();
  MPI_Comm_idup(WORLD, &made, &request);
  wait_for_collective(&request);
  pass_late(made, 1);
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
static void use_mpi_4(MPI_Group group) {
  MPI_Comm made;
  MPI_Request request;
  int out = 0;
  int in = 0;
  double for_sender = 0;
  be_late();
  MPI_Comm_idup_with_info(WORLD, MPI_INFO_NULL, &made, &request);
  wait_for_collective(&request);
  pass_late(made, 1);
  PLANT("wait_setup__MPI_Comm_create_from_group",
        MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made));
  pass_late(made, 1);

  be_late();
  MPI_Isendrecv(&out, 1, MPI_INT, 1 - rank, 0, &in, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
  TIMED(for_sender, MPI_Wait(&request, MPI_STATUS_IGNORE));
  messages += 2;
  pass_late(WORLD, 1);

  MPI_Allreduce_init(&out, &in, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
  for (int round = 0; round < 2; round++) {
    be_late();
    MPI_Start(&request);
    wait_for_collective(&request);
  }
  MPI_Request_free(&request);

  if (rank == 0) MPI_Psend_init(data, 4, 64, MPI_CHAR, 1, 0, WORLD, MPI_INFO_NULL, &request);
  if (rank == 1) MPI_Precv_init(data, 4, 64, MPI_CHAR, 0, 0, WORLD, MPI_INFO_NULL, &request);
  for (int round = 0; round < 2; round++, messages++) {
    MPI_Start(&request);
    // Open MPI 5.0 now and then never completes a partition that is ready before its two ends have met.
    for (int turn = 0; round == 0 && turn < 3; turn++) be_late();
    if (rank == 0) MPI_Pready_range(0, 2, request);
    be_late();
    if (rank == 0) MPI_Pready(3, request);
    TIMED(for_sender, MPI_Wait(&request, MPI_STATUS_IGNORE));
  }
  MPI_Request_free(&request);
  if (rank == 1) report("late_sender__MPI_Wait", for_sender);
}
#else
static void use_mpi_4(MPI_Group group) {}
#endif

int main(void) {
  MPI_Group group;
  begin();
  MPI_Comm_group(WORLD, &group);
  buffer_sends();
  make_communicators(group);
  use_mpi_4(group);
  if (rank == 1) report("wait_nonblocking_collective__MPI_Wait", in_wait);
  if (rank == 1) report("messages", messages);
  MPI_Finalize();
  return 0;
}
