// Looks at one thread from outside: its state, its native stack, and its Python frames if it has any.
#pragma once

#include "collectors/node/python/interpreter.hpp"
#include "collectors/node/python/stack_meaning.hpp"
#include "collectors/node/sampling/cpu_sampler.hpp"

namespace waitline {

/// What the threads of a process share, from one exec to the next.
struct SampledProcess {
  /// Only once it is needed, since a process may be short-lived.
  AddressSpace& space();

  pid_t id = 0;
  Modules* modules = nullptr;
  NodeTime begun{};
  std::string program;
  std::string command;
  bool is_fork = false;      // it runs its parent's program
  bool is_launcher = false;  // its own code is of no interest
  bool has_mpi = false;      // so it is likely to become a rank
  std::optional<Interpreter> python;
  std::unique_ptr<AddressSpace> known_space;
  std::string sampling_problem;
};

struct ThreadSight {
  enum class State : std::uint8_t { kRunning, kAsleep, kInIo, kAwaitsGil };

  [[nodiscard]] bool runs() const { return state == State::kRunning; }
  [[nodiscard]] bool sleeps() const { return state == State::kAsleep || state == State::kInIo; }
  [[nodiscard]] bool awaits(StackMeaning::Wait what) const { return sleeps() && meaning.awaits == what; }
  [[nodiscard]] bool is_worker() const { return meaning.team != StackMeaning::Team::kNone; }
  [[nodiscard]] bool has_task() const { return is_worker() && !meaning.lacks_task; }

  pid_t id = 0;
  pid_t process = 0;
  pid_t parent = 0;  // of its process
  pid_t own_id = 0;  // within its own namespace
  const SampledProcess* of = nullptr;
  std::string name;
  State state = State::kAsleep;
  bool has_run = true;  // since the look before
  NodeTime last_ran{};
  Duration ran{};
  std::optional<double> cpu_share;    // of the time in which it has lately been ready to run; unknown for a new one
  bool is_sampled_elsewhere = false;  // then only its state is known
  std::vector<CodePlace> python;
  StackMeaning meaning;
  // These come from the native stack.
  std::optional<Unwound> stack;     // below Python's frames, only the part that they have called
  std::optional<CodePlace> native;  // the innermost function of that part
  bool interprets = false;          // for certain, and so holds the GIL if it runs
  bool in_mpi_or_openmp = false;
  bool below_openmp = false;
};

class ThreadWatch {
 public:
  enum class Depth : std::uint8_t { kState, kUsual, kAllStacks };
  using Rename = std::function<void(CodePlace&)>;

  ThreadWatch(const SampledProcess& process, pid_t parent, pid_t thread);

  void look(SampledProcess& process, Depth depth, const Rename& rename, NodeTime now);
  /// Adds the native stack of a thread that was running. It was taken as the frames were read, and has arrived since.
  void finish(SampledProcess& process);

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
  void take_native(SampledProcess& process, const StackCopy& stack);

  FileDescriptor counters_;
  FileDescriptor system_call_;
  Interpreter::ThreadStates python_states_;

  std::string last_counters_;
  Duration queued_{};
  double recent_ran_ = 0;
  double recent_queued_ = 0;
  std::uint32_t looks_ = 0;
  std::uint32_t running_looks_ = 0;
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
