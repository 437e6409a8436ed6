// What a Python stack says of its thread's part: in a pool, or in a wait that Waitline knows. It needs no hook.
#pragma once

#include <vector>

#include "core/site.hpp"

namespace waitline {

struct StackMeaning {
  enum class Team : std::uint8_t {
    kNone,
    kProcesses,
    kThreads,
    kThreadsOfSiblings,  // in several processes, as Dask has them
    kLoaders,            // they work ahead, so it is no loss if they are idle
  };
  enum class Wait : std::uint8_t { kNothing, kWorkers, kCommand, kPeers };

  /// Takes the frames that start a thread, a process or a pool's loop off the stack, and tidies the rest.
  static StackMeaning take_from(std::vector<CodePlace>& stack);

  Team team = Team::kNone;
  std::uint64_t kind = 0;  // those of a kind run the same loop
  bool lacks_task = false;
  bool hands_out_tasks = false;
  bool has_users_code = false;
  Wait awaits = Wait::kNothing;    // if it sleeps
  std::size_t library_frames = 0;  // inside the user's innermost one
  std::string call;                // the name of that wait
};

}  // namespace waitline
