#include "collectors/node/tree/blockage.hpp"

#include <fmt/core.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>

#include "os/memory_map.hpp"
#include "os/proc_files.hpp"

namespace waitline {
namespace {

/// A program that polls or holds more files than these is a server, and no stage of a pipeline.
constexpr std::size_t kMostPolled = 8;
constexpr std::size_t kMostFilesSearched = 256;

#if defined(__x86_64__)
constexpr auto kPolls = std::to_array<std::int64_t>({SYS_ppoll, SYS_poll});
constexpr auto kSelects = std::to_array<std::int64_t>({SYS_pselect6, SYS_select});
constexpr auto kRests = std::to_array<std::int64_t>(
    {SYS_accept, SYS_accept4, SYS_epoll_pwait, SYS_rt_sigtimedwait, SYS_epoll_wait, SYS_pause});
#else
constexpr auto kPolls = std::to_array<std::int64_t>({SYS_ppoll});
constexpr auto kSelects = std::to_array<std::int64_t>({SYS_pselect6});
constexpr auto kRests = std::to_array<std::int64_t>({SYS_accept, SYS_accept4, SYS_epoll_pwait, SYS_rt_sigtimedwait});
#endif
constexpr auto kEnds = std::to_array<std::int64_t>({SYS_wait4, SYS_waitid, SYS_rt_sigsuspend});

struct stat status_of(pid_t thread, int file) {
  struct stat status{};
  stat(fmt::format("/proc/{}/fd/{}", thread, file).c_str(), &status);
  return status;
}

Blockage on_file(pid_t thread, int file, Blocker direction) {
  const struct stat status = status_of(thread, file);
  if (S_ISFIFO(status.st_mode)) return {.blocker = direction, .pipe = status.st_ino};
  const bool is_terminal = file == STDIN_FILENO && S_ISCHR(status.st_mode);
  return {is_terminal ? Blocker::kWorld : Blocker::kNone};
}

Blockage on_polled_files(const Sleeper& sleeper, pid_t thread) {
  if (sleeper.second_argument > kMostPolled) return {Blocker::kWorld};
  Blockage found;
  for (const pollfd& file : read_values<pollfd>(thread, sleeper.first_argument, sleeper.second_argument)) {
    const Blockage one = on_file(thread, file.fd, (file.events & POLLOUT) != 0 ? Blocker::kOutput : Blocker::kInput);
    // The pipe that a program wakes itself with has a higher number than its standard streams.
    if (file.events != 0 && (found.blocker == Blocker::kNone || file.fd <= STDOUT_FILENO)) found = one;
  }
  return found;
}

Blockage on_futex(const Sleeper& sleeper, pid_t thread) {
  constexpr std::uint32_t kContended = 2;
  const std::uint64_t operation = sleeper.second_argument & FUTEX_CMD_MASK;
  const bool is_shared = (sleeper.second_argument & FUTEX_PRIVATE_FLAG) == 0;
  const auto value = static_cast<std::uint32_t>(sleeper.third_argument);
  if (operation == FUTEX_WAIT && value == kContended)
    return {.blocker = Blocker::kLock,
            .mutex = sleeper.first_argument,
            .owner = owner_of(sleeper.first_argument, thread),
            .is_shared = is_shared};
  // The kernel clears a thread's id at its end, and wakes those that join it.
  return {.blocker = is_shared && value > kContended ? Blocker::kEnd : Blocker::kInput, .is_shared = is_shared};
}

}  // namespace

pid_t owner_of(std::uint64_t mutex, pid_t thread) {
  // A pthread_mutex_t begins with its state, a count and its owner. The C library's own locks have only the first.
  const std::vector<pid_t> fields = read_values<pid_t>(thread, mutex, 3);
  return fields.size() == 3 ? fields[2] : 0;
}

Blockage blockage_of(const Sleeper& sleeper, pid_t thread) {
  const auto is_among = [&](const auto& calls) { return std::ranges::count(calls, sleeper.call) > 0; };
  const auto file = static_cast<int>(sleeper.first_argument);
  if (sleeper.call == SYS_futex) return on_futex(sleeper, thread);
  if (sleeper.call == SYS_read || sleeper.call == SYS_readv) return on_file(thread, file, Blocker::kInput);
  if (sleeper.call == SYS_write || sleeper.call == SYS_writev) return on_file(thread, file, Blocker::kOutput);
  if (is_among(kPolls)) return on_polled_files(sleeper, thread);
  // Without files, select is a pause.
  if (is_among(kRests) || (is_among(kSelects) && file > 0)) return {Blocker::kWorld};
  return {is_among(kEnds) ? Blocker::kEnd : Blocker::kNone};
}

std::vector<std::uint64_t> pipes_of(pid_t process) {
  std::vector<std::uint64_t> pipes;
  std::size_t files = 0;
  for_each_entry(fmt::format("/proc/{}/fd", process), [&](const std::filesystem::path& file) {
    // The link's text needs no file system, which could hang.
    std::error_code closed;
    const std::string target = ++files <= kMostFilesSearched ? std::filesystem::read_symlink(file, closed) : "";
    if (target.starts_with("pipe:[")) pipes.push_back(static_cast<std::uint64_t>(number_after(target, "[")));
  });
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) {
    if (const struct stat status = status_of(process, stream); S_ISFIFO(status.st_mode)) pipes.push_back(status.st_ino);
  }
  std::ranges::sort(pipes);
  return pipes;
}

std::uint64_t input_pipe_of(pid_t process) { return on_file(process, STDIN_FILENO, Blocker::kInput).pipe; }

}  // namespace waitline
