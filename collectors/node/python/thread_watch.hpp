// Looks at one thread of a Python process: its state, its frames, and the native function below them.
#pragma once

#include "collectors/node/python/interpreter.hpp"
#include "collectors/node/python/stack_meaning.hpp"
#include "collectors/node/sampling/cpu_sampler.hpp"

namespace waitline {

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
  State state = State::kAsleep;
  bool has_run = true;  // since the look before
  NodeTime last_ran{};
  double cpu_share = 1;   // of the time in which it has lately been ready to run
  Duration ran_unseen{};  // before the first look
  std::vector<CodePlace> python;
  StackMeaning meaning;
  // These come from the native stack.
  std::optional<CodePlace> native;
  bool interprets = false;  // for certain, and so holds the GIL if it runs
  bool in_mpi_or_openmp = false;
  bool below_openmp = false;
};

/// What the threads of a process share.
struct PythonProcess {
  pid_t id;
  Interpreter interpreter;
  Modules* modules;
  const std::function<void(CodePlace&)>* rename;
  std::unique_ptr<AddressSpace> space;  // only once it is needed, since a process may be short-lived
};

class ThreadWatch {
 public:
  ThreadWatch(pid_t process, pid_t parent, pid_t thread);

  /// `state` is 0 for a thread that runs no Python.
  void look(PythonProcess& process, python::Address state, NodeTime now);
  /// Adds the native stack of a thread that was running. It was taken as the frames were read, and has arrived since.
  void finish(PythonProcess& process);

  /// Null if the last look has failed.
  [[nodiscard]] const ThreadSight* sight() const { return is_valid_ ? &sight_ : nullptr; }
  [[nodiscard]] pid_t own_id() const { return sight_.own_id; }

 private:
  bool read_counters(NodeTime now);
  void trigger_native();
  void take_native(PythonProcess& process, const StackCopy& stack);

  FileDescriptor counters_;
  FileDescriptor system_call_;

  std::string last_counters_;
  Duration ran_{};
  Duration queued_{};
  double recent_ran_ = 0;
  double recent_queued_ = 0;
  std::optional<CpuSampler> native_;
  bool may_sample_ = true;
  bool is_triggered_ = false;
  bool is_valid_ = false;
  ThreadSight sight_;
};

}  // namespace waitline
