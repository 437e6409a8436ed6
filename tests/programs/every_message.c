/* Every way to send, receive, probe and complete, on 2 ranks. Rank 0 counts what it sends, and rank 1 times its waits.
 */
#include "scenario.h"

static int sent;
static int value = 7;
static int got[64];
static double waited;

static void blocking(void) {
  static char buffer[4096];
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Buffer_attach(buffer, sizeof buffer);
  if (rank == 1) MPI_Irecv(got, 1, MPI_INT, 0, 9, WORLD, &request);
  MPI_Barrier(WORLD);
  if (rank == 0) {
    MPI_Rsend(&value, 1, MPI_INT, 1, 9, WORLD);
    MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD);
    MPI_Bsend(&value, 1, MPI_INT, 1, 0, WORLD);
    MPI_Ssend(&value, 1, MPI_INT, 1, 0, WORLD);
  }
  for (int i = 0; rank == 1 && i < 3; i++)
    TIMED(waited, MPI_Recv(got + 1, 8, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE));
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  const int to = rank == 0 ? 1 : MPI_PROC_NULL;
  const int from = rank == 0 ? MPI_PROC_NULL : 0;
  MPI_Sendrecv(&value, 1, MPI_INT, to, 1, got, 1, MPI_INT, from, 1, WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv_replace(got, 1, MPI_INT, to, 1, from, 1, WORLD, MPI_STATUS_IGNORE);
  sent += 6;
}

static void complete(int way, MPI_Request* requests) {
  int done = 0;
  int index = 0;
  int indices[4];
  if (way == 0) MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  for (int i = 3; way == 1 && i >= 0; i--) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  while (way == 2 && index != MPI_UNDEFINED) MPI_Waitany(4, requests, &index, MPI_STATUS_IGNORE);
  while (way == 3 && done != MPI_UNDEFINED) MPI_Waitsome(4, requests, &done, indices, MPI_STATUSES_IGNORE);
  while (way == 4 && !done) MPI_Testall(4, requests, &done, MPI_STATUSES_IGNORE);
  for (int i = 3; way == 5 && i >= 0; i -= done) MPI_Test(&requests[i], &done, MPI_STATUS_IGNORE);
  while (way == 6 && !(done && index == MPI_UNDEFINED)) MPI_Testany(4, requests, &index, &done, MPI_STATUS_IGNORE);
  while (way == 7 && done != MPI_UNDEFINED) MPI_Testsome(4, requests, &done, indices, MPI_STATUSES_IGNORE);
}

static void nonblocking(int persistent) {
  MPI_Request requests[4];
  for (int way = 0; way < 8; way++, sent += 4) {
    for (int i = 0; i < 4 && (!persistent || way == 0); i++) {
      if (rank == 1)
        (persistent ? MPI_Recv_init : MPI_Irecv)(got + i, 1, MPI_INT, i == 1 ? MPI_ANY_SOURCE : 0,
                                                 i == 2 ? MPI_ANY_TAG : 2, WORLD, &requests[i]);
      if (rank == 0 && i < 2) (persistent ? MPI_Send_init : MPI_Isend)(&value, 1, MPI_INT, 1, 2, WORLD, &requests[i]);
      if (rank == 0 && i == 2)
        (persistent ? MPI_Ssend_init : MPI_Issend)(&value, 1, MPI_INT, 1, 2, WORLD, &requests[i]);
      if (rank == 0 && i == 3)
        (persistent ? MPI_Bsend_init : MPI_Ibsend)(&value, 1, MPI_INT, 1, 2, WORLD, &requests[i]);
    }
    if (persistent) MPI_Start(&requests[0]);
    if (persistent) MPI_Startall(3, &requests[1]);
    complete(way, requests);
  }
  for (int i = 0; persistent && i < 4; i++) MPI_Request_free(&requests[i]);
}

static void probes(void) {
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  int found = 0;
  sent += 4;
  for (int i = 0; rank == 0 && i < 4; i++) {
    nap(i < 2 ? 200 : 0);
    MPI_Send(&value, 1, MPI_INT, 1, 3, WORLD);
  }
  if (rank == 0) return;
  double in_probe = 0;
  double in_matched_probe = 0;
  TIMED(in_probe, MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE));
  MPI_Recv(got, 1, MPI_INT, 0, 3, WORLD, MPI_STATUS_IGNORE);
  TIMED(in_matched_probe, MPI_Mprobe(0, 3, WORLD, &message, MPI_STATUS_IGNORE));
  MPI_Mrecv(got, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
  while (!found) MPI_Improbe(0, 3, WORLD, &found, &message, MPI_STATUS_IGNORE);
  MPI_Imrecv(got, 1, MPI_INT, &message, &request);
  for (found = 0; !found;) MPI_Iprobe(0, 3, WORLD, &found, MPI_STATUS_IGNORE);
  MPI_Recv(got + 1, 1, MPI_INT, 0, 3, WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  report("MPI_Probe", in_probe);
  report("MPI_Mprobe", in_matched_probe);
}

/* After each of these, one miscounted message would pair the last one wrongly. */
static void mishaps(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  for (int i = 0; rank == 1 && i < 2; i++) {
    MPI_Irecv(got, 1, MPI_INT, 0, 4, WORLD, &request);
    MPI_Cancel(&request);
    i == 0 ? MPI_Wait(&request, MPI_STATUS_IGNORE) : MPI_Request_free(&request);
  }
  MPI_Barrier(WORLD);
  sent += 3;
  if (rank == 0) {
    EXPECT(MPI_Send(&value, -1, MPI_INT, 1, 4, WORLD) != MPI_SUCCESS);
    MPI_Isend(&value, 1, MPI_INT, 1, 4, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Send(&value, 1, MPI_INT, 1, 4, WORLD);
    nap(200);
    MPI_Send(&value, 1, MPI_INT, 1, 4, WORLD);
  } else {
    MPI_Irecv(got + 2, 1, MPI_INT, 0, 4, WORLD, &request);
    MPI_Request_free(&request);
    TIMED(waited, EXPECT(MPI_Recv(got, 1, MPI_CHAR, 0, 4, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS));
    TIMED(waited, MPI_Recv(got, 1, MPI_INT, 0, 4, WORLD, MPI_STATUS_IGNORE));
    report("MPI_Recv", waited);
  }
}

int main(void) {
  begin();
  blocking();
  nonblocking(0);
  nonblocking(1);
  probes();
  mishaps();
  if (rank == 0) report("sent", sent);
  MPI_Finalize();
  return 0;
}
