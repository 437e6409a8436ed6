// Loads the probe into a running process, on x86-64.
//
// The thread is made to call dlopen as if that were a signal handler: its registers go into a signal frame on its
// stack, and dlopen returns into rt_sigreturn. So one change of registers is all, and the thread needs nobody to
// restore it.
#pragma once

#include <string>

#include "collectors/attach/job_processes.hpp"
#include "collectors/node/symbols/address_space.hpp"

namespace waitline {

class Injection {
 public:
  /// Throws std::runtime_error if this process cannot take the library.
  Injection(pid_t process, std::string library, Modules& modules);

  /// False if the thread is not at a safe point just now; it is then left as it was. Throws if ptrace is forbidden.
  bool attempt();

 private:
  /// Whether the thread is in a library's constructor or destructor, where dlopen would enter the loader twice.
  bool is_below_loader(std::uint64_t instruction, std::uint64_t stack_pointer, std::uint64_t frame_pointer);

  pid_t process_;
  std::string library_;
  AddressSpace space_;
  std::vector<MappedFile> unsafe_;  // code that may hold a lock which dlopen needs
  std::uint64_t dlopen_ = 0;
  std::uint64_t dlopen_flags_ = 0;
  std::uint64_t sigreturn_ = 0;
};

}  // namespace waitline
