/* Passes late messages in the delete callbacks that MPI_Comm_free and MPI_Finalize run. With an argument, it also
   passes three on a communicator that a copy callback has made. */
#include "scenario.h"

static double waited;
static MPI_Comm hidden;

static void pass(MPI_Comm comm) {
  int value = 0;
  if (rank == 0) {
    nap(60);
    MPI_Send(&value, 1, MPI_INT, 1, 0, comm);
  } else {
    TIMED(waited, MPI_Recv(&value, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE));
  }
}

/* NOLINTNEXTLINE(misc-unused-parameters): MPI gives the signature */
static int on_delete(MPI_Comm comm, int key, void* value, void* extra) {
  for (int message = 0; message < 3; message++) pass(WORLD);
  return MPI_SUCCESS;
}

/* NOLINTNEXTLINE(misc-unused-parameters): MPI gives the signature */
static int on_copy(MPI_Comm comm, int key, void* extra, void* value, void* copy, int* is_copied) {
  *is_copied = 0;
  return MPI_Comm_split(WORLD, 0, rank, &hidden);
}

int main(int argc, char** argv __attribute__((unused))) {
  int key = 0;
  MPI_Comm copy;
  begin();
  MPI_Comm_create_keyval(on_copy, on_delete, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  MPI_Comm_dup(argc > 1 ? MPI_COMM_SELF : WORLD, &copy);
  for (int message = 0; argc > 1 && message < 3; message++) pass(hidden);
  MPI_Comm_set_attr(copy, key, NULL);
  MPI_Comm_free(&copy);
  const double before = waited;
  MPI_Finalize();
  if (rank == 1) report("late_sender", waited);
  if (rank == 1) report("in_finalize", waited - before);
  return 0;
}
