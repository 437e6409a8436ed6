/* Stands in for NVML. Each GPU has 80 GB. With `instances`, MIG splits the only one, and they take the GPUs' place. */
#include <signal.h>

#include "board.h"

enum { kNotSupported = 3, kNotFound = 6, kWhole = 1000 };

struct Process {
  unsigned id;
  unsigned long long memory;
  unsigned instances[2];
};

struct Sample {
  unsigned id;
  unsigned long long time;
  unsigned kernels, others[3];
};

static unsigned percents[kMostContexts];

static int is_on(const struct Context* context, long device) {
  return context->device == device - 1 && kill(context->process, 0) == 0;
}

static unsigned measure(int index) {
  static double busy_before[kMostContexts], measured[kMostContexts];
  const struct Context* one = &board()->contexts[index];
  if (one->percent >= 0) return one->percent;
  const double time = now(), spinning_since = one->spinning_since;
  const double busy = one->launched - (one->busy_until > time ? one->busy_until - time : 0) +
                      (spinning_since > 0 && spinning_since < time ? time - spinning_since : 0);
  const double share = (busy - busy_before[index]) / (time - measured[index]);
  busy_before[index] = busy;
  measured[index] = time;
  return share < 0 ? 0 : share > 1 ? 100 : (unsigned)(100 * share + 0.5);
}

int nvmlInit_v2(void) {
  while (board()->hangs) pause();
  return 0;
}
int nvmlShutdown(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return !(*count = board()->instances ? 1 : board()->devices); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long* device) {
  return !(*device = board()->instances ? kWhole : index + 1);
}
int nvmlDeviceGetMemoryInfo(long device, unsigned long long* memory) {
  return !(*memory = board()->instances && device != kWhole ? 10000000000 : 80000000000);
}
int nvmlDeviceGetMigMode(long device, unsigned* mode, unsigned* pending) {
  *mode = *pending = device == kWhole;
  return 0;
}
int nvmlDeviceGetMaxMigDeviceCount(long device, unsigned* count) { return !(*count = device == kWhole ? 7 : 0); }
int nvmlDeviceGetMigDeviceHandleByIndex(long device, unsigned index, long* instance) {
  *instance = index + 1;
  return device == kWhole && *instance <= board()->instances ? 0 : kNotFound;
}

int nvmlDeviceGetComputeRunningProcesses_v3(long device, unsigned* count, struct Process* processes) {
  *count = 0;
  for (const struct Context* one = board()->contexts; one < board()->contexts + board()->count; ++one) {
    if (is_on(one, device)) processes[(*count)++] = (struct Process){one->process, 1000000ULL * one->megabytes, {0, 0}};
  }
  return 0;
}

int nvmlDeviceGetUtilizationRates(long device, unsigned* rates) {
  *rates = 0;
  for (int index = 0; index < board()->count; ++index) {
    if (is_on(&board()->contexts[index], device)) *rates += percents[index] = measure(index);
  }
  if (*rates > 100) *rates = 100;
  return board()->instances ? kNotSupported : 0;
}

int nvmlDeviceGetProcessUtilization(long device, struct Sample* samples, unsigned* count, unsigned long long since) {
  *count = 0;
  for (int index = 0; index < board()->count; ++index) {
    const struct Context* one = &board()->contexts[index];
    if (is_on(one, device) && percents[index] > 0)
      samples[(*count)++] = (struct Sample){one->process, since + 1, percents[index], {0}};
  }
  return *count > 0 ? 0 : kNotFound;
}
