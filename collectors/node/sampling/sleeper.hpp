// Where a thread sleeps, as /proc tells it.
#pragma once

#include "collectors/node/sampling/unwinder.hpp"

namespace waitline {

struct Sleeper {
  /// From the contents of the thread's file "syscall". Nothing if it runs.
  static std::optional<Sleeper> parse(const std::string& text);

  /// Then the rest reads as a page fault.
  [[nodiscard]] bool has_ended() const { return stack_pointer == 0; }
  /// In a call on a file or pipe, or in a page fault.
  [[nodiscard]] bool is_in_io() const;
  /// It reads or writes a pipe, a socket or a terminal, and so waits for whoever is at the other end.
  [[nodiscard]] bool is_on_stream(pid_t thread) const;
  /// The copy is valid as long as `room` stays unchanged.
  StackCopy copy_stack(pid_t thread, std::vector<char>& room) const;

  std::int64_t call = 0;
  std::uint64_t first_argument = 0;
  std::uint64_t stack_pointer = 0;
  std::uint64_t instruction = 0;
  std::uint64_t second_argument = 0;
  std::uint64_t third_argument = 0;
};

}  // namespace waitline
