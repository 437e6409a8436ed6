#include "collectors/node/sampling/cut_calls.hpp"

#include <elf.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <cstring>

#include "collectors/node/symbols/libraries.hpp"
#include "os/proc_files.hpp"
#include "wire/ring/finisher.hpp"

namespace waitline {

CutCalls::CutCalls(pid_t thread, AddressSpace& space) : thread_(thread), c_library_(space.code_of(is_c_library)) {
  const AddressRange finisher = space.function_in(is_probe, ring::kFinisher);
  finisher_ = finisher.begin;
  its_code_ = read_memory(thread, finisher.begin, finisher.end - finisher.begin);
  if (its_code_.empty())
    throw std::runtime_error("ptrace stands in for it only in a process that has loaded the probe");
}

#if defined(__x86_64__)
namespace {

/// The kernel then makes the call again, unless a signal's handler runs first.
constexpr std::int64_t kRestartWithoutHandler = -514;
constexpr std::uint64_t kSystemCallBytes = 2;

template <class Value>
bool read_value(pid_t thread, std::uint64_t address, std::span<Value> values) {
  const std::vector<char> bytes = read_memory(thread, address, values.size_bytes());
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return bytes.size() == values.size_bytes();
}

/// Then the call would have been cut short anyway, and the program may count on that.
bool has_signal_to_handle(pid_t thread) {
  const std::string status = read_short(fmt::format("/proc/{}/status", thread));
  const auto signals = [&](std::string_view label) {
    return std::strtoull(status.c_str() + std::min(status.find(label) + label.size(), status.size()), nullptr, 16);
  };
  return ((signals("\nSigPnd:") | signals("\nShdPnd:")) & signals("\nSigCgt:") & ~signals("\nSigBlk:")) != 0;
}

/// Whether a call of this kind on this file moves all its bytes, unless something interrupts it.
bool moves_all(pid_t thread, std::uint64_t call, std::uint64_t file, std::uint64_t flags) {
  constexpr unsigned kMemoryDevices = 1;
  if (call == SYS_getrandom) return true;
  const std::string path = fmt::format("/proc/{}/fd/{}", thread, static_cast<int>(file));
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode)) return false;
  if (call == SYS_read) return S_ISCHR(status.st_mode) && major(status.st_rdev) == kMemoryDevices;
  const std::string details = read_short(fmt::format("/proc/{}/fdinfo/{}", thread, static_cast<int>(file)));
  const std::size_t mode = details.find("flags:");
  if (mode == std::string::npos || (std::strtoul(&details[mode + sizeof "flags:"], nullptr, 8) & O_NONBLOCK) != 0)
    return false;
  if (call != SYS_recvfrom) return (static_cast<int>(flags) & ~(MSG_NOSIGNAL | MSG_MORE)) == 0;
  std::array<char, 32> protocol{};
  getxattr(path.c_str(), "system.sockprotoname", protocol.data(), protocol.size() - 1);
  const std::string_view name = protocol.data();
  return static_cast<int>(flags) == MSG_WAITALL && (name.starts_with("TCP") || name == "UNIX-STREAM");
}

/// Fills the frame with the pieces that follow the moved bytes, and returns how many there are.
std::size_t keep_rest(pid_t thread, std::uint64_t address, std::uint64_t count, std::uint64_t moved,
                      ring::FinisherFrame& frame) {
  std::vector<iovec> pieces(std::min<std::uint64_t>(count, IOV_MAX));
  if (!read_value(thread, address, std::span(pieces))) return 0;
  std::size_t kept = 0;
  for (const iovec& piece : pieces) {
    const std::uint64_t done = std::min<std::uint64_t>(moved, piece.iov_len);
    moved -= done;
    if (done < piece.iov_len && kept < frame.pieces.size())
      frame.pieces.at(kept++) = {static_cast<char*>(piece.iov_base) + done, piece.iov_len - done};
  }
  return kept;
}

/// Turns the arguments of a call that has moved some bytes into those for the rest. False if nothing is left.
bool ask_for_rest(pid_t thread, user_regs_struct& call, ring::FinisherFrame& frame) {
  const std::uint64_t moved = call.rax;
  const std::uint64_t pieces = call.rsp + offsetof(ring::FinisherFrame, pieces);
  const auto advance = [&](auto& buffer, auto& length) {
    buffer += moved;
    return std::exchange(length, length - moved) > moved;
  };
  switch (call.orig_rax) {
    case SYS_getrandom:
      return advance(call.rdi, call.rsi);
    case SYS_read:
    case SYS_write:
    case SYS_sendto:
    case SYS_recvfrom:
      return advance(call.rsi, call.rdx);
    case SYS_writev:
      call.rdx = keep_rest(thread, std::exchange(call.rsi, pieces), call.rdx, moved, frame);
      return call.rdx > 0;
    case SYS_sendmsg: {
      msghdr whole{};
      if (!read_value(thread, std::exchange(call.rsi, call.rsp + offsetof(ring::FinisherFrame, message)),
                      std::span(&whole, 1)))
        return false;
      // What came with the message has gone with its first byte.
      // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
      frame.message = {.msg_iov = reinterpret_cast<iovec*>(pieces)};
      frame.message.msg_iovlen =
          keep_rest(thread, reinterpret_cast<std::uint64_t>(whole.msg_iov), whole.msg_iovlen, moved, frame);
      return frame.message.msg_iovlen > 0;
    }
    default:
      return false;
  }
}

}  // namespace

bool CutCalls::finish_transfer(user_regs_struct& registers) const {
  // Code that makes its calls itself, as Go's does, may have no room on its stack. It expects short counts anyway.
  const bool is_finishing = registers.rip == finisher_ + kSystemCallBytes;
  if (!is_finishing && !c_library_.contains(registers.rip)) return false;
  ring::FinisherFrame frame{0, {registers.rdi, registers.rsi, registers.rdx}, registers.rip};
  if (is_finishing && !read_value(thread_, registers.rsp, std::span(&frame, 1))) return false;
  user_regs_struct rest = registers;
  rest.rsp -= is_finishing ? 0 : sizeof frame;
  const std::uint64_t call = registers.orig_rax;
  const std::uint64_t flags = call == SYS_sendmsg                          ? registers.rdx
                              : call == SYS_sendto || call == SYS_recvfrom ? registers.r10
                                                                           : 0;
  frame.moved += registers.rax;
  // After an exec, something else lies where the probe was.
  if (!ask_for_rest(thread_, rest, frame) || !moves_all(thread_, call, registers.rdi, flags) ||
      has_signal_to_handle(thread_) || read_memory(thread_, finisher_, its_code_.size()) != its_code_ ||
      !write_memory(thread_, rest.rsp,
                    {reinterpret_cast<const char*>(&frame), offsetof(ring::FinisherFrame, red_zone)}))
    return false;
  rest.rax = std::exchange(rest.orig_rax, -1);
  rest.rip = finisher_;
  registers = rest;
  return true;
}

bool CutCalls::mend(user_regs_struct& registers) const {
  const auto result = static_cast<std::int64_t>(registers.rax);
  if (static_cast<std::int64_t>(registers.orig_rax) < 0) return false;
  if (result > 0) return finish_transfer(registers);
  // A file is closed even where that call fails.
  if (result != -EINTR || registers.orig_rax == SYS_close) return false;
  registers.rax = kRestartWithoutHandler;
  return true;
}
#endif

BriefStop::BriefStop(pid_t thread, [[maybe_unused]] const CutCalls& cut_calls) : thread_(thread) {
  if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0) {
    has_ended_ = errno == ESRCH;
    return;
  }
  ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
  siginfo_t event{};
  // The calling thread has no other child. An exec gives this one another id.
  while (waitid(P_ALL, 0, &event, WEXITED | WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD) != 0 && errno == EINTR) {
  }
  is_stopped_ = event.si_code == CLD_TRAPPED;
  has_ended_ = !is_stopped_;
  if (has_ended_) return;
  thread_ = thread = event.si_pid;
  // A signal may come first. It is passed on, and so is a stop of the whole process.
  pending_signal_ = event.si_status >> 8U == 0 ? event.si_status : 0;
#if defined(__x86_64__)
  user_regs_struct registers{};
  iovec room{&registers, sizeof registers};
  if (ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &room) != 0 || room.iov_len != sizeof registers) return;
  const bool is_after_call = static_cast<std::int64_t>(registers.orig_rax) >= 0;
  registers_ = StackCopy{.instruction = registers.rip - (is_after_call ? 1 : 0),
                         .stack_pointer = registers.rsp,
                         .frame_pointer = registers.rbp,
                         .arguments = {registers.rdi, registers.rsi, registers.rdx}};
  const bool is_own_stop = event.si_status == (SIGTRAP | PTRACE_EVENT_STOP << 8U);
  // Even a signal that is ignored interrupts a thread that is traced. Where its handler runs, a restart gives EINTR.
  const bool may_mend = is_own_stop || (pending_signal_ != 0 && static_cast<std::int64_t>(registers.rax) == -EINTR);
  if (may_mend && cut_calls.mend(registers)) ptrace(PTRACE_SETREGSET, thread, NT_PRSTATUS, &room);
#endif
}

BriefStop::~BriefStop() {
  if (is_stopped_) ptrace(PTRACE_DETACH, thread_, nullptr, static_cast<std::uintptr_t>(pending_signal_));
}

}  // namespace waitline
