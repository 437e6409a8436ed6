/* Spends its time in the ways that its arguments name, each for about a second of CPU time. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static
#define FOR(seconds) for (const double end = (double)clock() + (seconds) * CLOCKS_PER_SEC; (double)clock() < end;)
#define BURN(seconds) \
  FOR(seconds) for (volatile int spin = 0; spin < 200000; spin++) {}

STEP void long_loop(void){BURN(1)}

STEP void* short_thread(void* nothing) {
  BURN(0.005)
  return nothing;
}

STEP void short_worker(void){BURN(0.005)}

STEP void read_zeros(int file) {
  static char zeros[1 << 20];
  FOR(0.002) {
    if (read(file, zeros, sizeof zeros) != sizeof zeros) _exit(1);
  }
}

STEP void between_reads(void){BURN(0.002)}

STEP void nap(void) {
  sleep(99);
}

static void* keep_napping(void* nothing) {
  nap();
  return nothing;
}

void spend(const char* way) {
  pthread_t thread;
  if (strcmp(way, "loop") == 0) long_loop();
  for (int step = 0; strcmp(way, "threads") == 0 && step < 200; step++) {
    pthread_create(&thread, NULL, short_thread, NULL);
    pthread_join(thread, NULL);
  }
  for (int step = 0; strcmp(way, "workers") == 0 && step < 200; step++) {
    if (fork() == 0) short_worker(), _exit(0);
    wait(NULL);
  }
  const int file = open("/dev/zero", O_RDONLY);
  for (int step = 0; strcmp(way, "kernel") == 0 && step < 600; step++) read_zeros(file), between_reads();
  if (strcmp(way, "daemon") == 0) {
    if (fork() == 0) {
      if (setsid() > 0 && fork() == 0) long_loop(), close(open("served", O_CREAT, 0600));
      _exit(0);
    }
    while (access("served", F_OK) != 0) usleep(10000);
  }
  if (strcmp(way, "forever") == 0) {
    for (int count = 0; count < 3; count++) pthread_create(&thread, NULL, keep_napping, NULL);
    close(open("running", O_CREAT, 0600));
    for (;;) long_loop();
  }
}

#ifdef WITH_MPI
#include <mpi.h>
#define INIT MPI_Init(NULL, NULL)
#define FINALIZE MPI_Finalize()
#else
#define INIT 0
#define FINALIZE 0
#endif

int main(int argc, char** argv) {
  (void)INIT;
  for (int index = 1; index < argc; index++) spend(argv[index]);
  return FINALIZE;
}
