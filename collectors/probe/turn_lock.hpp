#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>

#include "wire/ring/ring.hpp"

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

  /// The time, for the lock's holder. A replay merges threads by these times, so they must rise in the order of the
  /// turns: but a processor reads its counter ahead of the lock, and the counter moves in steps.
  Ticks stamp(TickSource clock) {
    if (!enabled_) [[likely]]
      return read_ticks(clock);
    return last_stamp_ = std::max(read_ticks_in_order(clock), Ticks{raw(last_stamp_) + kTicksApart});
  }

 private:
  static constexpr std::uint64_t kTicksApart = 16;  // over a nanosecond, and less than a turn takes

  bool enabled_ = false;
  std::atomic<bool> taken_ = false;
  Ticks last_stamp_{};
};

}  // namespace waitline::probe
