// Looks at one thread from outside: its state, its native stack, and its Python frames if it has any.
#pragma once

#include "collectors/node/sampling/cpu_sampler.hpp"
#include "collectors/node/sampling/sleeper.hpp"
#include "collectors/node/tree/thread_sight.hpp"

namespace waitline {

class ThreadWatch {
 public:
  enum class Depth : std::uint8_t { kState, kUsual, kAllStacks };
  using Rename = std::function<void(CodePlace&)>;

  ThreadWatch(SampledProcess& process, pid_t parent, pid_t thread);

  void look(SampledProcess& process, Depth depth, const Rename& rename, NodeTime now);
  /// Adds the native stack of a thread that was running. It was taken as the frames were read, and has arrived since.
  void finish(SampledProcess& process);

  void await_command() { sight_.meaning.awaits = StackMeaning::Wait::kCommand; }

  /// Null if the last look has failed.
  [[nodiscard]] const ThreadSight* sight() const { return is_valid_ ? &sight_ : nullptr; }
  [[nodiscard]] pid_t own_id() const { return sight_.own_id; }
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  [[nodiscard]] bool runs_python() const { return !python_states_.empty(); }
  void set_python_states(Interpreter::ThreadStates states) {
    // Even a thread that has not moved since must then be read anew.
    is_valid_ = is_valid_ && states == python_states_;
    python_states_ = std::move(states);
  }

 private:
  bool read_counters(NodeTime now);
  void follow_kernel_time(SampledProcess& process);
  void trigger_native(SampledProcess& process, bool may_stop);
  void read_python(SampledProcess& process, const Rename& rename);
  void follow_tasks(const SampledProcess& process);
  void follow_torch_group(const std::optional<Sleeper>& sleeper);
  void explain_sleep(const Sleeper& sleeper, const SampledProcess& process);
  void take_native(SampledProcess& process, const StackCopy& stack, bool is_on_unknown_futex = false);

  FileDescriptor counters_;
  FileDescriptor system_call_;
  Interpreter::ThreadStates python_states_;

  std::string last_counters_;
  NodeTime looked_{};
  Duration queued_{};
  double recent_ran_ = 0;
  double recent_queued_ = 0;
  std::uint32_t looks_ = 0;
  std::uint32_t running_looks_ = 0;
  std::uint32_t names_read_ = 0;
  std::uint32_t starts_sought_ = 0;
  std::uint64_t task_ = 0;
  std::pair<std::int64_t, std::int64_t> reads_and_writes_;
  std::int64_t io_bytes_ = 0;
  Duration in_user_{};
  Duration in_kernel_{};
  std::unique_ptr<CpuSampler> native_;
  bool may_sample_ = true;
  std::string problem_;
  bool is_valid_ = false;
  bool has_ended_ = false;
  ThreadSight sight_;
};

}  // namespace waitline
