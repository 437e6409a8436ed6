#include "collectors/node/sampling/sleeper.hpp"

#include <sys/syscall.h>

#include "collectors/node/sampling/cpu_sampler.hpp"

namespace waitline {

std::optional<Sleeper> Sleeper::parse(const std::string& text) {
  std::vector<std::uint64_t> numbers;
  char* end = nullptr;
  for (const char* rest = text.c_str();; rest = end) {
    const std::uint64_t number = std::strtoull(rest, &end, 0);
    if (end == rest) break;
    numbers.push_back(number);
  }
  if (numbers.size() < 3) return std::nullopt;
  return Sleeper{
      static_cast<std::int64_t>(numbers.front()), numbers[1], numbers[numbers.size() - 2], numbers.back(), numbers[2],
      numbers.size() > 3 ? numbers[3] : 0};
}

bool Sleeper::is_in_io() const {
  constexpr std::int64_t kPageFault = -1;
  constexpr auto kCalls = std::to_array<std::int64_t>(
      {kPageFault,   SYS_read,    SYS_write,     SYS_pread64,         SYS_pwrite64,    SYS_readv,     SYS_writev,
       SYS_preadv,   SYS_pwritev, SYS_openat,    SYS_close,           SYS_fsync,       SYS_fdatasync, SYS_sync,
       SYS_syncfs,   SYS_msync,   SYS_ftruncate, SYS_fallocate,       SYS_newfstatat,  SYS_statx,     SYS_getdents64,
       SYS_unlinkat, SYS_mkdirat, SYS_sendfile,  SYS_copy_file_range, SYS_io_getevents});
  return std::ranges::count(kCalls, call) > 0;
}

bool Sleeper::is_on_stream(pid_t thread) const {
  struct stat status{};
  const bool has_file = call == SYS_read || call == SYS_write || call == SYS_readv || call == SYS_writev;
  const std::string file =
      "/proc/" + std::to_string(thread) + "/fd/" + std::to_string(static_cast<int>(first_argument));
  return has_file && stat(file.c_str(), &status) == 0 && !S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode);
}

StackCopy Sleeper::copy_stack(pid_t thread, std::vector<char>& room) const {
  room = read_memory(thread, stack_pointer, kStackCopyBytes);
  // While the thread sleeps, the rest of its stack stays as it is.
  const auto read_beyond = [thread](std::uint64_t place) {
    const std::vector<std::uint64_t> word = read_values<std::uint64_t>(thread, place, 1);
    return word.empty() ? std::nullopt : std::optional(word.front());
  };
  return {instruction - 1, stack_pointer, 0, room, 0, read_beyond, {first_argument, second_argument, third_argument}};
}

}  // namespace waitline
