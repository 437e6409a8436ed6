// A process's main thread, stopped for a moment with ptrace. If this process dies, the kernel lets it go on.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>
#include <span>
#include <vector>

#include "os/memory_map.hpp"

namespace waitline {

/// What /proc says without stopping it.
struct SystemCall {
  bool running = false;
  std::int64_t number = -1;
  std::uint64_t stack_pointer = 0;
  std::uint64_t instruction = 0;

  static SystemCall of(pid_t process);
};

class Tracee {
 public:
  /// Throws std::runtime_error, with the remedy, if ptrace is forbidden.
  explicit Tracee(pid_t process);
  Tracee(const Tracee&) = delete;
  Tracee& operator=(const Tracee&) = delete;
  ~Tracee();

  /// False if it has ended, or a signal came first. Nothing else may be asked then.
  [[nodiscard]] bool is_ours() const { return is_ours_; }
  [[nodiscard]] user_regs_struct registers() const;
  [[nodiscard]] std::uint64_t signal_mask() const;
  /// As the XSAVE instruction lays it out. Empty on failure.
  [[nodiscard]] std::vector<char> vector_state() const;
  [[nodiscard]] bool set(const user_regs_struct& registers) const;

 private:
  pid_t process_;
  int pending_signal_ = 0;
  bool is_ours_ = false;
};

}  // namespace waitline
