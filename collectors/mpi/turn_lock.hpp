#pragma once

#include <sched.h>

#include <atomic>

namespace waitline::probe {

/// Orders a rank's bookkeeping where the program does not, which is only where any thread may call MPI. At the
/// lower thread levels it does nothing. It is never held while MPI communicates.
class TurnLock {
 public:
  void enable() { enabled_ = true; }

  [[nodiscard]] bool enabled() const { return enabled_; }

  void lock() {
    while (enabled_ && taken_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      sched_yield();
  }

  void unlock() {
    if (enabled_) taken_.store(false, std::memory_order_release);
  }

 private:
  bool enabled_ = false;
  std::atomic<bool> taken_ = false;
};

}  // namespace waitline::probe
