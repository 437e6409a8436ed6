// A stop by ptrace ends some system calls early, as a signal would. This makes them go on, so that no program notices.
//
// A call that has failed with EINTR is begun again. A transfer that has moved only some of its bytes is sent through a
// few instructions in the probe, which move the rest and return the sum. Both need nothing more of the collector.
#pragma once

#include <sys/user.h>

#include "collectors/node/sampling/unwinder.hpp"

namespace waitline {

class CutCalls {
 public:
#if defined(__x86_64__)
  static constexpr bool kCanMend = true;
#else
  static constexpr bool kCanMend = false;
#endif

  /// Throws std::runtime_error for a process without the probe.
  CutCalls(pid_t thread, AddressSpace& space);

  /// For a thread that is stopped. Returns whether it has changed the registers.
  bool mend(user_regs_struct& registers) const;

 private:
  bool finish_transfer(user_regs_struct& registers) const;

  pid_t thread_;
  std::uint64_t finisher_ = 0;
  std::vector<char> its_code_;
  AddressRange c_library_;
};

/// Holds a running thread still for as long as it lives. It is for a thread that has started no process.
class BriefStop {
 public:
  BriefStop(pid_t thread, const CutCalls& cut_calls);
  BriefStop(const BriefStop&) = delete;
  BriefStop& operator=(const BriefStop&) = delete;
  ~BriefStop();

  /// Nothing if it could not be stopped, as while a debugger has it.
  [[nodiscard]] const std::optional<StackCopy>& registers() const { return registers_; }
  /// Then the calling thread must end too. That hands the other's status to its parent, where a wait would take it
  /// away.
  [[nodiscard]] bool has_ended() const { return has_ended_; }

 private:
  pid_t thread_;
  std::optional<StackCopy> registers_;
  bool is_stopped_ = false;
  bool has_ended_ = false;
  int pending_signal_ = 0;
};

}  // namespace waitline
