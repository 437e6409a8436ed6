// Processes, and who has started whom.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "core/time.hpp"

namespace waitline {

/// What anyone may know of a process, or of a thread.
struct ProcessStat {
  /// Nothing once it has been reaped.
  static std::optional<ProcessStat> of(pid_t process);
  static std::optional<ProcessStat> of_thread(pid_t process, pid_t thread);

  std::string name;
  bool has_ended = false;
  pid_t parent = 0;
  Duration in_user{};
  Duration in_kernel{};
  Duration of_children{};  // that it has reaped
  std::int64_t started = 0;
};

/// 0 once it has been reaped.
inline pid_t parent_of(pid_t process) { return ProcessStat::of(process).value_or(ProcessStat{}).parent; }
uid_t user_of(pid_t process);
/// Of all its threads. 0 once it has been reaped.
Duration process_cpu_time(pid_t process);
std::vector<pid_t> threads_of(pid_t process);
std::vector<pid_t> children_of(pid_t process);
/// The process first, and then all its descendants.
std::vector<pid_t> family_of(pid_t process);

}  // namespace waitline
