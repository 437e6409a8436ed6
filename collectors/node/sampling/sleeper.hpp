// Where a thread sleeps, as /proc tells it.
#pragma once

#include "collectors/node/sampling/unwinder.hpp"

namespace waitline {

struct Sleeper {
  /// From the contents of the thread's file "syscall". Nothing if it runs.
  static std::optional<Sleeper> parse(const std::string& text);

  /// In a call on a file or pipe, or in a page fault.
  [[nodiscard]] bool is_in_io() const;
  /// The copy is valid as long as `room` stays unchanged.
  StackCopy copy_stack(pid_t thread, std::vector<char>& room) const;

  std::int64_t call = 0;
  std::uint64_t first_argument = 0;
  std::uint64_t stack_pointer = 0;
  std::uint64_t instruction = 0;
};

}  // namespace waitline
