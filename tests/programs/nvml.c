/* Stands in for NVIDIA's library: two GPUs of 80 GB, of which the process in the file "gpu-user" uses the second. */
#include <stdio.h>

struct Process {
  unsigned id;
  unsigned long long memory;
  unsigned instances[2];
};

int nvmlInit_v2(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return !(*count = 2); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long* device) { return !(*device = index + 1); }
int nvmlDeviceGetMemoryInfo(long device, unsigned long long* memory) { return !(*memory = device ? 80000000000 : 0); }
int nvmlDeviceGetUtilizationRates(long device, unsigned* rates) { return !(*rates = device == 2 ? 75 : 10); }

int nvmlDeviceGetComputeRunningProcesses_v3(long device, unsigned* count, struct Process* processes) {
  FILE* file = fopen("gpu-user", "r");
  processes[0] = (struct Process){1, 5000000000, {0, 0}};
  processes[1].memory = 3000000000;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the test writes a process id there
  *count = 1 + (device == 2 && file && fscanf(file, "%u", &processes[1].id) == 1);
  return file ? fclose(file) : 0;
}
