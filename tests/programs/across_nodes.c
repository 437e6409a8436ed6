/* Rank 1 waits five times for rank 0, and measures each wait exactly, by the wall clock that test nodes share.
   With an argument, both then go on exchanging until told "stop", and rank 0 says how many messages that made. */
#include "scenario.h"

static double read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)(now.tv_sec % 100000000) + (double)now.tv_nsec / 1e9;
}

int main(int argc, char** argv) {
  double waited = 0;
  double sent_at = 0;
  int messages = 0;
  (void)argv;
  begin();
  report(rank == 0 ? "first_clock" : "second_clock", read_clock(CLOCK_MONOTONIC));
  /* The first call from a place pays for unwinding, so the first round is not late. */
  for (; messages < 6; messages++) {
    if (rank == 0) nap(messages == 0 ? 0 : 300);
    if (rank == 1) nap(messages == 0 ? 100 : 0);
    const double entered = sent_at = read_clock(CLOCK_REALTIME);
    if (rank == 0) MPI_Send(&sent_at, 1, MPI_DOUBLE, 1, 0, WORLD);
    if (rank == 1) MPI_Recv(&sent_at, 1, MPI_DOUBLE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    if (sent_at > entered) waited += sent_at - entered;
  }
  for (int stop = argc == 1; !stop; messages++) {
    nap(5);
    stop = rank == 0 && told("stop");
    if (rank == 0) MPI_Ssend(&stop, 1, MPI_INT, 1, 1, WORLD);
    if (rank == 1) MPI_Sendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, &stop, 1, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
  }
  report(rank == 0 ? "messages" : "MPI_Recv", rank == 0 ? messages : waited);
  MPI_Finalize();
  return 0;
}
