/* Every rank computes, sleeps, and then writes to a slow reader. None waits for another. A helper thread computes too.
 */
#include <pthread.h>

#include "scenario.h"

APART void integrate(void) { SPIN(20); }

APART void rest(void) { usleep(20000); }

APART void write_output(int pipe_end) {
  static char block[1 << 17];
  EXPECT(write(pipe_end, block, sizeof block) == sizeof block);
}

APART void compress(void) {
  for (volatile int round = 0; round < 2000000; round++) {
  }
}

/* Takes a block 100 ms after the last one. */
static void* read_slowly(void* pipe_end) {
  static char block[1 << 17];
  for (;;) {
    compress();
    nap(100);
    for (size_t got = 0; got < sizeof block;) got += (size_t)read(*(int*)pipe_end, block, sizeof block - got);
  }
}

int main(void) {
  static int ends[2];
  double times[3] = {0, 0, 0};
  pthread_t reader;
  begin();
  EXPECT(pipe(ends) == 0 && pthread_create(&reader, NULL, read_slowly, ends) == 0);
  for (int step = 0; step < 150; step++) {
    TIMED(times[0], integrate());
    TIMED(times[1], rest());
    TIMED(times[2], write_output(ends[1]));
    MPI_Barrier(WORLD);
  }
  report("integrate", times[0]);
  report("rest", times[1]);
  report("write_output", times[2]);
  MPI_Finalize();
  return 0;
}
