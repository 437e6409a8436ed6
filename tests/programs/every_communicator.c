/* On 4 ranks, each sends one message and joins one barrier on a communicator of every kind: 13 in all. */
#include "scenario.h"

static void use(MPI_Comm comm) {
  int own = 0;
  int members = 0;
  int got = 0;
  MPI_Comm_rank(comm, &own);
  MPI_Comm_size(comm, &members);
  MPI_Sendrecv(&own, 1, MPI_INT, (own + 1) % members, 0, &got, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
  MPI_Barrier(comm);
}

static void use_once(MPI_Comm* comm) {
  use(*comm);
  MPI_Comm_free(comm);
}

int main(void) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm other = MPI_COMM_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  const int twos[2] = {2, 2};
  const int rows[2] = {0, 1};
  begin();
  const int next = (rank + 1) % 4;
  const int previous = (rank + 3) % 4;
  use(MPI_COMM_SELF);
  MPI_Comm_split(WORLD, rank % 2, -rank, &half);
  use(half);
  if (rank % 2) MPI_Comm_dup(half, &other); /* so that the halves have made different numbers of them */
  MPI_Comm_idup(half, &comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  use_once(&comm);
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &comm);
  use_once(&comm);
  MPI_Comm_group(half, &group);
  MPI_Comm_create(WORLD, group, &comm);
  use_once(&comm);
  MPI_Comm_create_group(WORLD, group, 5, &comm);
  use_once(&comm);
  MPI_Cart_create(WORLD, 2, twos, twos, 1, &other);
  MPI_Cart_sub(other, rows, &comm);
  use_once(&other);
  use_once(&comm);
  MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, twos, 1, &next, twos, MPI_INFO_NULL, 0, &comm);
  use_once(&comm);
  MPI_Comm_dup_with_info(WORLD, MPI_INFO_NULL, &comm);
  use_once(&comm);
  MPI_Intercomm_create(half, 0, WORLD, rank % 2 ? 2 : 3, 9, &other);
  MPI_Comm_dup(other, &comm);
  use_once(&comm);
  MPI_Intercomm_merge(other, rank % 2, &comm);
  use_once(&comm);
  use_once(&other);
  MPI_Finalize();
  return 0;
}
