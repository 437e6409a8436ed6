/* Misuses its own ring until told "stop": with "scribble" it overwrites it at random, and with "flood" it fills it as
   fast as MPI allows. */
#include "scenario.h"

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  begin();
  char line[512] = "";
  FILE* maps = fopen("/proc/self/maps", "r");
  while (!strstr(line, "waitline-ring")) EXPECT(fgets(line, sizeof line, maps));
  char* end = NULL;
  const unsigned long first = strtoul(line, &end, 16);
  const unsigned long bytes = strtoul(end + 1, NULL, 16) - first;
  unsigned char* ring = (unsigned char*)first; /* NOLINT(performance-no-int-to-ptr) */

  for (int round = 0; !told("stop"); round++) {
    for (int step = 0, got = 0; step < 2000 && (argv[1][0] == 'f' || round < 10); step++) {
      MPI_Sendrecv(&step, 1, MPI_INT, 0, 0, &got, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    /* Half of it goes into the header's counters. */
    for (int step = 0; step < 2000 && argv[1][0] == 's'; step++) {
      ring[(unsigned long)random() % (step % 2 && round > 20 ? 4096 : bytes)] = (unsigned char)random();
    }
    if (argv[1][0] == 's') nap(5);
    if (round == 10) tell("at work");
  }
  _exit(0);
}
