// Loads the probe into a running process, on x86-64.
//
// The thread is made to call dlopen as if that were a signal handler: its registers go into a signal frame on its
// stack, and dlopen returns into rt_sigreturn. So one change of registers is all, and the thread needs nobody to
// restore it.
#pragma once

#include <string>

#include "collectors/attach/job_processes.hpp"

namespace waitline {

class Injection {
 public:
  /// Throws std::runtime_error if this process cannot take the library.
  Injection(pid_t process, std::string library);

  /// False if the thread is not at a safe point just now; it is then left as it was. Throws if ptrace is forbidden.
  bool attempt();

 private:
  pid_t process_;
  std::string library_;
  std::vector<MappedFile> unsafe_;  // code that may hold a lock which dlopen needs
  std::uint64_t dlopen_ = 0;
  std::uint64_t dlopen_flags_ = 0;
  std::uint64_t sigreturn_ = 0;
};

}  // namespace waitline
