// Measures a thread's time off the CPU from the scheduler's counters, and finds where it sleeps. It never stops it.
#pragma once

#include "collectors/node/sampling/unwinder.hpp"
#include "os/file_descriptor.hpp"

namespace waitline {

class OffCpu {
 public:
  OffCpu(pid_t process, pid_t thread);

  void measure(NodeTime now);
  [[nodiscard]] pid_t thread() const { return thread_; }
  [[nodiscard]] bool is_alive() const;
  [[nodiscard]] Duration ran() const { return ran_; }
  /// Ready to run, but without a CPU.
  [[nodiscard]] Duration queued() const { return std::max(queued_, 0ns); }
  /// The part of that in which the scheduler did not have it in a queue.
  [[nodiscard]] Duration stolen() const { return std::clamp(stolen_, 0ns, queued()); }
  [[nodiscard]] Duration blocked() const { return blocked_; }
  /// Nothing while it sleeps.
  [[nodiscard]] std::optional<int> cpu() const;

  struct Sleep {
    StackCopy stack;  // valid until the next call
    Duration time;
    bool in_io;
  };
  /// If the last measuring found the thread asleep: where, and for how long it has slept since the last such find.
  std::optional<Sleep> take_sleep();
  /// Where it sleeps at this moment. That has no time.
  std::optional<Sleep> sleep_now();
  void forget_sleep() { placed_ = blocked_; }

  /// How many threads the process has.
  [[nodiscard]] std::uint32_t threads() const;

 private:
  pid_t thread_;
  std::string folder_;
  FileDescriptor counters_;
  NodeTime measured_{};
  Duration ran_{};
  Duration in_queue_{};
  std::int64_t sleeps_ = 0;
  bool asleep_ = false;
  Duration queued_{};
  Duration stolen_{};
  Duration blocked_{};
  Duration placed_{};  // the part of `blocked_` that take_sleep() has given out
  std::vector<char> stack_;
};

}  // namespace waitline
