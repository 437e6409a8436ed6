// The node's GPUs, for all jobs. A thread reads them, since a collector must never wait for their driver. It runs only
// while some job asks, so a node without GPUs has none.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "collectors/node/gpu/nvml.hpp"
#include "core/time.hpp"

namespace waitline {

class GpuMonitor {
 public:
  /// NVML's own mean is over a sixth of a second or more.
  static constexpr Duration kPeriod = 200ms;

  GpuMonitor() = default;
  GpuMonitor(const GpuMonitor&) = delete;
  GpuMonitor& operator=(const GpuMonitor&) = delete;
  ~GpuMonitor();

  /// Empty until the first reading has come, and while the driver does not answer.
  std::vector<GpuDevice> latest(NodeTime now);

 private:
  /// The thread may outlive the monitor.
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<GpuDevice> devices;
    NodeTime read{};
    NodeTime asked{};
    bool is_running = false;
  };

  static void keep_reading(const std::shared_ptr<Shared>& shared);

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace waitline
