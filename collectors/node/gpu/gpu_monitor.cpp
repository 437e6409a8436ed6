#include "collectors/node/gpu/gpu_monitor.hpp"

#include <csignal>
#include <thread>

#include "os/system.hpp"

namespace waitline {
namespace {

/// Then the thread ends, and an administrator can reset the GPUs.
constexpr Duration kUnwantedAfter = 5s;
constexpr Duration kStaleAfter = 2s;
/// A driver that hangs must not keep a job from ending.
constexpr Duration kWaitForDriver = 500ms;

}  // namespace

GpuMonitor::~GpuMonitor() {
  std::unique_lock lock(shared_->mutex);
  shared_->asked = NodeTime::min();
  shared_->changed.notify_all();
  shared_->changed.wait_for(lock, kWaitForDriver, [&] { return !shared_->is_running; });
}

void GpuMonitor::keep_reading(const std::shared_ptr<Shared>& shared) {
  // The signals that are meant for the job are the main thread's to take.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  for (Nvml nvml;;) {
    std::vector<GpuDevice> devices = nvml.read();
    std::unique_lock lock(shared->mutex);
    std::tie(shared->devices, shared->read) = std::pair(std::move(devices), node_now());
    if (shared->changed.wait_for(lock, kPeriod, [&] { return node_now() > shared->asked + kUnwantedAfter; })) break;
  }
  const std::scoped_lock lock(shared->mutex);
  shared->is_running = false;
  shared->changed.notify_all();
}

std::vector<GpuDevice> GpuMonitor::latest(NodeTime now) {
  if (!Nvml::is_installed()) return {};
  const std::scoped_lock lock(shared_->mutex);
  shared_->asked = now;
  if (!std::exchange(shared_->is_running, true)) std::thread(keep_reading, shared_).detach();
  return now < shared_->read + kStaleAfter ? shared_->devices : std::vector<GpuDevice>();
}

}  // namespace waitline
