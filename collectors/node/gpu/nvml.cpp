#include "collectors/node/gpu/nvml.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <span>

namespace waitline {
namespace {

// The layouts and numbers of nvml.h, which only comes with the CUDA toolkit.
constexpr int kSuccess = 0;
constexpr int kNotFound = 6;
constexpr int kFunctionNotFound = 13;

struct NvmlUtilisation {
  unsigned gpu;
  unsigned memory;
};

struct NvmlMemory {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

struct NvmlProcess {
  unsigned id;
  unsigned long long memory;  // all ones if unknown
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct NvmlProcessSample {
  unsigned id;
  unsigned long long time;
  unsigned kernels;
  unsigned memory;
  unsigned encoder;
  unsigned decoder;
};

constexpr unsigned kMostOnDevice = 512;
constexpr unsigned kMostInstances = 64;

void* library() {
  static void* const handle = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  return handle;
}

template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  void* function = library() != nullptr ? dlsym(library(), name) : nullptr;
  return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) : kFunctionNotFound;
}

double share_of(unsigned percent) { return std::min(percent, 100U) / 100.0; }

/// Returns whether NVML has answered.
bool add_processes(const char* list, void* handle, bool computes, GpuDevice& device) {
  std::vector<NvmlProcess> found(kMostOnDevice);
  unsigned count = kMostOnDevice;
  if (call(list, handle, &count, found.data()) != kSuccess) return false;
  for (const NvmlProcess& one : std::span(found).first(std::min(count, kMostOnDevice))) {
    if (std::ranges::count(device.processes, static_cast<pid_t>(one.id), &GpuDevice::Process::id) == 0)
      device.processes.push_back({static_cast<pid_t>(one.id), one.memory <= device.memory ? one.memory : 0, computes});
  }
  return true;
}

/// A process that has run no kernel since `last_sample` has no sample.
void add_own_uses(void* handle, unsigned long long& last_sample, GpuDevice& device) {
  std::vector<NvmlProcessSample> samples(kMostOnDevice);
  unsigned count = kMostOnDevice;
  const int result = call("nvmlDeviceGetProcessUtilization", handle, samples.data(), &count, last_sample);
  if (result != kSuccess && result != kNotFound) return;
  samples.resize(result == kSuccess ? std::min(count, kMostOnDevice) : 0);
  // A busy GPU without any sample has only not been sampled yet.
  if (samples.empty() && device.use > 0) return;
  std::ranges::sort(samples, {}, &NvmlProcessSample::time);
  for (GpuDevice::Process& process : device.processes) {
    process.use = 0;
    for (const NvmlProcessSample& sample : samples) {
      if (static_cast<pid_t>(sample.id) == process.id) process.use = share_of(sample.kernels);
    }
  }
  if (!samples.empty()) last_sample = samples.back().time;
}

}  // namespace

bool Nvml::is_installed() { return library() != nullptr; }

Nvml::Nvml() : is_ready_(call("nvmlInit_v2") == kSuccess) {}

Nvml::~Nvml() {
  if (is_ready_) call("nvmlShutdown");
}

void Nvml::add(void* handle, std::uint64_t id, std::vector<GpuDevice>& devices) {
  NvmlMemory memory{};
  if (call("nvmlDeviceGetMemoryInfo", handle, &memory) != kSuccess) return;
  GpuDevice device{id, memory.total};
  if (!add_processes("nvmlDeviceGetComputeRunningProcesses_v3", handle, true, device)) return;
  add_processes("nvmlDeviceGetMPSComputeRunningProcesses_v3", handle, true, device);
  add_processes("nvmlDeviceGetGraphicsRunningProcesses_v3", handle, false, device);
  if (NvmlUtilisation rates{}; call("nvmlDeviceGetUtilizationRates", handle, &rates) == kSuccess)
    device.use = share_of(rates.gpu);
  if (device.use && device.processes.size() > 1) add_own_uses(handle, last_samples_[id], device);
  devices.push_back(std::move(device));
}

std::vector<GpuDevice> Nvml::read() {
  std::vector<GpuDevice> devices;
  unsigned count = 0;
  if (!is_ready_ || call("nvmlDeviceGetCount_v2", &count) != kSuccess) return devices;
  for (unsigned index = 0; index < count; ++index) {
    void* handle = nullptr;
    if (call("nvmlDeviceGetHandleByIndex_v2", index, &handle) != kSuccess) continue;
    const std::uint64_t id = std::uint64_t{index} * kMostInstances;
    unsigned is_split = 0;
    unsigned will_be_split = 0;
    unsigned instances = 0;
    if (call("nvmlDeviceGetMigMode", handle, &is_split, &will_be_split) != kSuccess || is_split == 0) {
      add(handle, id, devices);
      continue;
    }
    call("nvmlDeviceGetMaxMigDeviceCount", handle, &instances);
    for (unsigned instance = 0; instance < std::min(instances, kMostInstances); ++instance) {
      if (void* part = nullptr; call("nvmlDeviceGetMigDeviceHandleByIndex", handle, instance, &part) == kSuccess)
        add(part, id + instance, devices);
    }
  }
  return devices;
}

}  // namespace waitline
