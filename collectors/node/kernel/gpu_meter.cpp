#include "collectors/node/kernel/gpu_meter.hpp"

#include <dlfcn.h>

#include <algorithm>

namespace waitline {
namespace {

// The layouts of nvml.h, which only comes with the CUDA toolkit. Every function returns 0 on success.
using Device = void*;

struct Utilisation {
  unsigned gpu;
  unsigned memory;
};

struct Memory {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

struct Process {
  unsigned id;
  unsigned long long memory;  // all ones if unknown
  unsigned gpu_instance;
  unsigned compute_instance;
};

template <class... Arguments>
bool call(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

}  // namespace

std::vector<Gauge> measure_gpus(std::span<const pid_t> processes) {
  static const bool present = call("nvmlInit_v2");
  unsigned devices = 0;
  if (!present || !call("nvmlDeviceGetCount_v2", &devices)) return {};
  std::uint64_t all_total = 0;
  std::uint64_t used_total = 0;
  float used_devices = 0;
  float use = 0;
  std::uint64_t own_memory = 0;
  for (unsigned index = 0; index < devices; ++index) {
    Device device = nullptr;
    Memory memory{};
    std::array<Process, 256> users{};
    unsigned count = users.size();
    if (!call("nvmlDeviceGetHandleByIndex_v2", index, &device) || !call("nvmlDeviceGetMemoryInfo", device, &memory))
      continue;
    all_total += memory.total;
    if (!call("nvmlDeviceGetComputeRunningProcesses_v3", device, &count, users.data())) continue;
    bool is_used = false;
    for (const Process& user : std::span(users).first(std::min<std::size_t>(count, users.size()))) {
      if (std::ranges::find(processes, static_cast<pid_t>(user.id)) == processes.end()) continue;
      is_used = true;
      if (user.memory <= memory.total) own_memory += user.memory;
    }
    if (!is_used) continue;
    ++used_devices;
    used_total += memory.total;
    if (Utilisation rates{}; call("nvmlDeviceGetUtilizationRates", device, &rates))
      use += static_cast<float>(rates.gpu) / 100;
  }
  return {{GaugeKind::kGpuUse, use / std::max(used_devices, 1.0F)},
          {GaugeKind::kGpuMemory, static_cast<double>(own_memory)},
          {GaugeKind::kGpuMemoryLimit, static_cast<double>(used_total > 0 ? used_total : all_total)}};
}

}  // namespace waitline
