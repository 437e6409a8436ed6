// Reads NVIDIA's GPUs through NVML, which comes with their driver.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace waitline {

/// A whole one, or an instance of MIG.
struct GpuDevice {
  struct Process {
    pid_t id = 0;
    std::uint64_t memory = 0;
    bool computes = true;       // or it only draws, as a desktop does
    std::optional<double> use;  // its own share of the time; it is rough
  };

  std::uint64_t id = 0;
  std::uint64_t memory = 0;
  std::optional<double> use;  // the share of the last moments in which some kernel ran. MIG does not tell it
  std::vector<Process> processes;
};

/// While it exists, the GPUs can be neither reset nor split anew. Its calls may block for seconds.
class Nvml {
 public:
  static bool is_installed();

  Nvml();
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml();

  /// It leaves out a device that does not answer.
  std::vector<GpuDevice> read();

 private:
  void add(void* handle, std::uint64_t id, std::vector<GpuDevice>& devices);

  bool is_ready_;
  std::map<std::uint64_t, unsigned long long> last_samples_;  // their time, by device
};

}  // namespace waitline
