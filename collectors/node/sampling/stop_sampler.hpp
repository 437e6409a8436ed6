// Samples a thread where the kernel will not: ptrace stops it for some microseconds, and lets go of it again.
//
// Between two stops nothing is attached, so a debugger can be. A thread that sleeps is never stopped. Only the thread
// that has attached may let go, and a stop can be long in coming, so each sampler has a thread of its own.
#pragma once

#include <thread>

#include "collectors/node/sampling/cpu_sampler.hpp"

namespace waitline {

class StopSampler final : public CpuSampler {
 public:
  /// Throws std::runtime_error for a thread that a stop could harm, or that is out of reach.
  StopSampler(pid_t thread, Duration period, AddressSpace& space);
  ~StopSampler() override;
  StopSampler(const StopSampler&) = delete;
  StopSampler& operator=(const StopSampler&) = delete;

  /// Whether this process may use ptrace at all.
  static bool is_allowed();

  /// A thread that has fallen asleep meanwhile gives no sample.
  void trigger() override;
  [[nodiscard]] std::optional<NodeTime> next_time() override;
  StackCopy take() override;
  void skip() override;
  [[nodiscard]] Duration period() const override { return period_; }
  [[nodiscard]] bool sees_kernel() const override { return true; }

 private:
  class Tracer;

  Duration period_;
  std::shared_ptr<Tracer> tracer_;
  std::vector<char> bytes_;
};

}  // namespace waitline
