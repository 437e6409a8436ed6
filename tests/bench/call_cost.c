/* call_cost KIND: prints the nanoseconds that one MPI call takes, in a rank that is alone. The bursts are short, with
   pauses for a collector on a small machine to catch up, and the median burst counts. */
#include "../programs/scenario.h"

enum { kBursts = 41, kCalls = 20000, kHaloCells = 64 };

static int ascending(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) - (*(const double*)left < *(const double*)right);
}

static void blocking(void) {
  for (int call = 0, got = 0; call < kCalls; call += 2) {
    MPI_Send(&call, 1, MPI_INT, 0, 0, WORLD);
    MPI_Recv(&got, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
  }
}

/* Two sides, each too large for a send that completes at once. */
static void halo(void) {
  static double in[2][kHaloCells];
  static double out[2][kHaloCells];
  for (int call = 0; call < kCalls; call += 5) {
    MPI_Request requests[4];
    for (int side = 0; side < 2; side++) MPI_Irecv(in[side], kHaloCells, MPI_DOUBLE, 0, side, WORLD, &requests[side]);
    for (int side = 0; side < 2; side++)
      MPI_Isend(out[side], kHaloCells, MPI_DOUBLE, 0, side, WORLD, &requests[2 + side]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  }
}

static void allreduce(void) {
  for (int call = 0, sum = 0; call < kCalls; call++) MPI_Allreduce(&call, &sum, 1, MPI_INT, MPI_SUM, WORLD);
}

static void polling(void) {
  int got = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&got, 1, MPI_INT, 0, 0, WORLD, &request);
  for (int call = 0, done = 0; call < kCalls; call++) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The least that any tool which times a call must do. */
static void clock_readings(void) {
  static volatile unsigned long long ticks;
  for (int reading = 0; reading < 2 * kCalls; reading++) ticks = __builtin_ia32_rdtsc();
}

int main(int argc, char** argv) {
  const struct {
    const char* name;
    void (*burst)(void);
  } kinds[] = {{"blocking", blocking},   {"threads", blocking}, {"halo", halo},
               {"allreduce", allreduce}, {"polling", polling},  {"clock", clock_readings}};
  EXPECT(argc == 2);
  size_t kind = 0;
  while (strcmp(argv[1], kinds[kind].name) != 0) EXPECT(++kind < sizeof kinds / sizeof *kinds);
  int provided = 0;
  MPI_Init_thread(NULL, NULL, strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  double bursts[kBursts] = {0};
  for (int burst = 0; burst < kBursts; burst++) {
    nap(25);
    const double began = MPI_Wtime();
    kinds[kind].burst();
    bursts[burst] = MPI_Wtime() - began;
  }
  qsort(bursts, kBursts, sizeof *bursts, ascending);
  printf("nanoseconds %.2f\n", bursts[kBursts / 2] * 1e9 / kCalls);
  MPI_Finalize();
  return 0;
}
