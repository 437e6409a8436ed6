// What one look shows of a thread and its process.
#pragma once

#include "collectors/node/course/file_log.hpp"
#include "collectors/node/gpu/gpu_call.hpp"
#include "collectors/node/python/interpreter.hpp"
#include "collectors/node/python/stack_meaning.hpp"
#include "collectors/node/python/torch_group.hpp"
#include "collectors/node/sampling/unwinder.hpp"
#include "core/placement.hpp"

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
  std::uint64_t input = 0;  // the pipe that it reads; it tells the stages of a pipeline apart
};

struct Blockage {
  Blocker blocker = Blocker::kNone;
  std::uint64_t pipe = 0;   // its inode
  std::uint64_t mutex = 0;  // its address
  pid_t owner = 0;          // of that, as its own namespace knows it
  bool is_shared = false;   // other processes may use that lock
  pid_t child = 0;          // that a Python thread waits for
};

struct ThreadSight {
  enum class State : std::uint8_t { kRunning, kAsleep, kInIo, kAwaitsGil };

  [[nodiscard]] bool runs() const { return state == State::kRunning; }
  [[nodiscard]] bool sleeps() const { return state == State::kAsleep || state == State::kInIo; }
  [[nodiscard]] bool awaits(StackMeaning::Wait what) const { return sleeps() && meaning.awaits == what; }
  [[nodiscard]] bool is_blocked_by(Blocker what) const { return blockage.blocker == what; }
  [[nodiscard]] bool is_worker() const { return meaning.team != StackMeaning::Team::kNone; }
  [[nodiscard]] bool has_task() const { return is_worker() && !meaning.lacks_task; }

  pid_t id = 0;
  pid_t process = 0;
  pid_t parent = 0;  // of its process
  pid_t own_id = 0;  // within its own namespace
  SampledProcess* of = nullptr;
  std::string name;
  State state = State::kAsleep;
  bool has_run = true;  // since the look before
  NodeTime last_ran{};
  Duration ran{};
  double recent_cores = 0;            // that it has used in about the last second
  std::optional<double> cpu_share;    // of the time in which it has lately been ready to run; unknown for a new one
  bool is_sampled_elsewhere = false;  // then only its state is known
  std::vector<CodePlace> python;
  StackMeaning meaning;
  Blockage blockage;
  Blockage woken_from;                    // what has blocked it at the look before, if it has run since
  bool has_new_task = false;              // of a library's pool, since the look before
  bool collects_garbage = false;          // or another thread of its process does
  std::optional<TorchGroup> torch_group;  // that it serves
  bool serves_group_now = false;
  // These come from the native stack.
  std::optional<Unwound> stack;     // below Python's frames, only the part that they have called
  std::optional<CodePlace> native;  // the innermost function of that part
  bool interprets = false;          // for certain, and so holds the GIL if it runs
  bool in_mpi_or_openmp = false;
  bool below_openmp = false;
  std::optional<FileCall> file_call;
  std::optional<GpuCall> gpu_call;
  bool awaits_gpu = false;  // in that call. Only the sampler can tell
  bool spins = false;       // in a library, for its other threads; as of the last stack
  // These stay, once a stack has shown them.
  std::uint64_t start = 0;                       // stands for the user's compiled function that it began with
  ThreadLibrary library = ThreadLibrary::kNone;  // that has started it
  bool runs_kernels = false;                     // so it is a part of a device, and not of the program
};

}  // namespace waitline
