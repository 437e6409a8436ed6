#pragma once

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "wire/ring/ring.hpp"

namespace waitline::probe {

/// Orders a rank's bookkeeping where the program does not, which is only where any thread may call MPI. It is never
/// held while MPI communicates.
///
/// Most programs that may call MPI from any thread use only one. So the lock is biased: the first thread takes it with
/// plain stores, until a second one has the kernel put a memory barrier into the first.
class TurnLock {
 public:
  void enable() {
    enabled_ = true;
    const long offered = membarrier(MEMBARRIER_CMD_QUERY);
    if (offered < 0 || (offered & MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0) is_shared_ = has_lost_bias_ = true;
  }

  [[nodiscard]] bool enabled() const { return enabled_; }

  /// Each thread but the first must call this before it takes the lock.
  void share() {
    if (!enabled_ || has_lost_bias_) return;
    is_shared_ = true;
    // A filter may have come to forbid these. A core's stores are visible long before such a sleep ends.
    constexpr useconds_t kStoresHaveDrained = 10'000;
    if (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) != 0 || membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0)
      usleep(kStoresHaveDrained);
    while (is_held_alone_.load(std::memory_order_acquire)) sched_yield();
    has_lost_bias_ = true;
  }

  /// It fails for good once a second thread has come.
  [[gnu::always_inline]] bool try_lock_alone() {
    if (is_shared_.load(std::memory_order_relaxed)) [[unlikely]]
      return false;
    is_held_alone_.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (!is_shared_.load(std::memory_order_relaxed)) [[likely]]
      return true;
    unlock_alone();
    return false;
  }
  [[gnu::always_inline]] void unlock_alone() { is_held_alone_.store(false, std::memory_order_release); }

  void lock() {
    if (try_lock_alone()) [[likely]]
      return;
    while (taken_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      sched_yield();
    is_held_in_turns_ = true;
  }

  void unlock() { is_held_in_turns_ ? taken_.store(false, std::memory_order_release) : unlock_alone(); }

  /// The time, for the lock's holder. A replay merges threads by these times, so they must rise in the order of the
  /// turns: but a processor reads its counter ahead of the lock, and the counter moves in steps.
  Ticks stamp(TickSource clock) {
    if (!is_held_in_turns_) [[likely]]
      return read_ticks(clock);
    return last_stamp_ = std::max(read_ticks_in_order(clock), Ticks{raw(last_stamp_) + kTicksApart});
  }

 private:
  static constexpr std::uint64_t kTicksApart = 16;  // over a nanosecond, and less than a turn takes

  /// The program's errno stays as it is.
  static long membarrier(int command) {
    const int before = errno;
    const long result = syscall(SYS_membarrier, command, 0, 0);
    errno = before;
    return result;
  }

  bool enabled_ = false;
  bool is_held_in_turns_ = false;  // only the holder uses it
  std::atomic<bool> is_held_alone_ = false;
  std::atomic<bool> is_shared_ = false;
  std::atomic<bool> has_lost_bias_ = false;
  std::atomic<bool> taken_ = false;
  Ticks last_stamp_{};
};

}  // namespace waitline::probe
