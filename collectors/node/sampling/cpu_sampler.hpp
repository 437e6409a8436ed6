// Copies a running thread's stack, at regular intervals of its CPU time or on demand. The thread gets no signal.
#pragma once

#include <memory>

#include "collectors/node/sampling/unwinder.hpp"

namespace waitline {

inline constexpr std::size_t kStackCopyBytes = 8192;

class CpuSampler {
 public:
  struct ThreadHasEnded : std::exception {};

  /// In place of a period: it then takes one sample for each trigger().
  static constexpr Duration kOnDemand = 10us;
  /// The kernel samples where it may, since that costs the thread least. Otherwise the thread is stopped for a moment.
  /// Throws ThreadHasEnded, or std::runtime_error with the cause and the remedy.
  static std::unique_ptr<CpuSampler> start(pid_t thread, Duration period, AddressSpace& space, bool may_stop = true);
  /// Changes to stops if the sampler misses the time in system calls, and the thread allows it. Unread samples are
  /// lost.
  static void include_kernel(std::unique_ptr<CpuSampler>& sampler, pid_t thread, AddressSpace& space);
  /// Why neither way is open to this process, or nothing.
  static std::string problem();

  CpuSampler() = default;
  CpuSampler(const CpuSampler&) = delete;
  CpuSampler& operator=(const CpuSampler&) = delete;
  virtual ~CpuSampler() = default;

  /// It does nothing while the last one's sample is still to come.
  virtual void trigger() = 0;
  /// When the oldest unread sample was taken.
  [[nodiscard]] virtual std::optional<NodeTime> next_time() = 0;
  /// These two use that sample up. The copy is valid until the next call.
  virtual StackCopy take() = 0;
  virtual void skip() = 0;

  /// What each sample stands for.
  [[nodiscard]] virtual Duration period() const = 0;
  [[nodiscard]] virtual bool sees_kernel() const = 0;
};

}  // namespace waitline
