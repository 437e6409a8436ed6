// What a Python stack says of its thread's part: in a pool, a loader or an event loop, or in a wait that Waitline
// knows. It needs no hook. All knowledge of frameworks is in the tables of its source.
#pragma once

#include <vector>

#include "core/site.hpp"

namespace waitline {

class Interpreter;

/// What keeps a sleeping thread from going on. A file, a download or a pause is none of these: that is its work.
enum class Blocker : std::uint8_t {
  kNone,
  kLock,
  kInput,   // from a queue, a condition or a pipe
  kOutput,  // it waits for room there
  kEnd,     // of a task, a thread or a child
  kWorld,   // a server at rest
};

struct StackMeaning {
  enum class Team : std::uint8_t {
    kNone,
    kProcesses,
    kThreads,
    kThreadsOfSiblings,  // in several processes, as Dask has them
    kLoaders,            // they work ahead, so it is no loss if they are idle
  };
  enum class Wait : std::uint8_t { kNothing, kWorkers, kCommand, kPeers };

  /// The callback that asyncio's loop is running.
  struct Callback {
    std::uint64_t mark = 0;    // it differs from that of the one before
    std::uint64_t task = 0;    // the same for all steps of one task
    std::uint32_t ready = 0;   // the callbacks in this turn of the loop
    std::uint32_t timers = 0;  // at its start
    std::size_t frames = 0;    // the innermost so many are its own; 0 outside a callback
  };

  /// Takes the frames that start a thread, a process or a pool's loop off the stack, and tidies the rest. `python` has
  /// just read the stack.
  static StackMeaning take_from(std::vector<CodePlace>& stack, const Interpreter& python);

  Team team = Team::kNone;
  std::uint64_t kind = 0;      // those of a kind run the same loop
  bool is_of_library = false;  // that loop is a pool's, and not the user's
  std::uint64_t task = 0;      // it changes with each of that loop's tasks, unless their objects take the same memory
  std::uint64_t queue = 0;     // that the user's loop takes from now
  bool lacks_task = false;
  bool hands_out_tasks = false;
  bool pickles = false;  // a pool's tasks or results, or sends them
  bool starts_workers = false;
  bool has_users_code = false;
  std::size_t loader_frames = 0;  // the innermost so many are a DataLoader's, or what that has called
  Callback callback;
  // These hold if it sleeps.
  Wait awaits = Wait::kNothing;
  Blocker blocker = Blocker::kNone;
  std::size_t library_frames = 0;  // inside the user's innermost one
  std::string call;                // the name of that wait
};

}  // namespace waitline
