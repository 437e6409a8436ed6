#include "collectors/attach/tracee.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <sstream>
#include <stdexcept>

#include "os/proc_files.hpp"

namespace waitline {
namespace {

void* as_pointer(std::uint64_t value) {
  return reinterpret_cast<void*>(value);  // NOLINT(performance-no-int-to-ptr): not an address of this process
}

std::string why_forbidden(pid_t process) {
  const std::string advice =
      " Jobs that are started with LD_PRELOAD=$(waitline probe-path) can be attached to without it.";
  if (const std::int64_t tracer =
          number_after(read_short("/proc/" + std::to_string(process) + "/status"), "\nTracerPid:"))
    return "process " + std::to_string(process) + " is being debugged by process " + std::to_string(tracer) +
           "; detach that first.";
  if (const std::int64_t scope = number_after(read_short("/proc/sys/kernel/yama/ptrace_scope"), ""))
    return "ptrace is forbidden, since kernel.yama.ptrace_scope is " + std::to_string(scope) +
           ". Attach as root, or have it set to 0." + advice;
  return "ptrace is forbidden here. In a container, grant CAP_SYS_PTRACE." + advice;
}

}  // namespace

SystemCall SystemCall::of(pid_t process) {
  const std::string text = read_short("/proc/" + std::to_string(process) + "/syscall");
  std::istringstream fields(text);
  std::vector<std::uint64_t> numbers;
  for (std::string field; fields >> field;) numbers.push_back(std::strtoull(field.c_str(), nullptr, 0));
  if (numbers.size() < 3) return {.running = true};
  return {false, static_cast<std::int64_t>(numbers.front()), numbers[numbers.size() - 2], numbers.back()};
}

Tracee::Tracee(pid_t process) : process_(process) {
  if (ptrace(PTRACE_SEIZE, process, nullptr, nullptr) != 0) {
    if (errno == ESRCH || read_short("/proc/" + std::to_string(process) + "/maps").empty()) return;
    throw std::runtime_error(why_forbidden(process));
  }
  int status = 0;
  if (ptrace(PTRACE_INTERRUPT, process, nullptr, nullptr) != 0 || waitpid(process, &status, __WALL) < 0 ||
      !WIFSTOPPED(status))
    return;
  const bool interrupted = status >> 16 == PTRACE_EVENT_STOP;
  is_ours_ = interrupted && WSTOPSIG(status) == SIGTRAP;
  if (!interrupted) pending_signal_ = WSTOPSIG(status);
}

Tracee::~Tracee() { ptrace(PTRACE_DETACH, process_, nullptr, as_pointer(static_cast<std::uint64_t>(pending_signal_))); }

user_regs_struct Tracee::registers() const {
  user_regs_struct registers{};
  iovec room{&registers, sizeof registers};
  ptrace(PTRACE_GETREGSET, process_, NT_PRSTATUS, &room);
  return registers;
}

std::uint64_t Tracee::signal_mask() const {
  std::uint64_t mask = 0;
  ptrace(PTRACE_GETSIGMASK, process_, sizeof mask, &mask);
  return mask;
}

std::vector<char> Tracee::vector_state() const {
  std::vector<char> state(1U << 15U);
  iovec room{state.data(), state.size()};
  state.resize(ptrace(PTRACE_GETREGSET, process_, NT_X86_XSTATE, &room) == 0 ? room.iov_len : 0);
  return state;
}

bool Tracee::set(const user_regs_struct& registers) const {
  iovec values{const_cast<user_regs_struct*>(&registers), sizeof registers};
  return ptrace(PTRACE_SETREGSET, process_, NT_PRSTATUS, &values) == 0;
}

}  // namespace waitline
