#include "collectors/node/sampling/off_cpu.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <sstream>

#include "collectors/node/sampling/cpu_sampler.hpp"
#include "os/proc_files.hpp"

namespace waitline {
namespace {

constexpr Duration kBetweenMeasurings = 50ms;
/// The counters lag by up to a timer tick.
constexpr Duration kNoise = 5ms;
constexpr Duration kLongestUnplaced = 500ms;

bool is_io(std::int64_t call) {
  constexpr std::int64_t kPageFault = -1;
  constexpr auto kCalls = std::to_array<std::int64_t>(
      {kPageFault,   SYS_read,    SYS_write,     SYS_pread64,         SYS_pwrite64,    SYS_readv,     SYS_writev,
       SYS_preadv,   SYS_pwritev, SYS_openat,    SYS_close,           SYS_fsync,       SYS_fdatasync, SYS_sync,
       SYS_syncfs,   SYS_msync,   SYS_ftruncate, SYS_fallocate,       SYS_newfstatat,  SYS_statx,     SYS_getdents64,
       SYS_unlinkat, SYS_mkdirat, SYS_sendfile,  SYS_copy_file_range, SYS_io_getevents});
  return std::ranges::count(kCalls, call) > 0;
}

}  // namespace

OffCpu::OffCpu(pid_t process, pid_t thread)
    : thread_(thread),
      folder_("/proc/" + std::to_string(process) + "/task/" + std::to_string(thread)),
      counters_(open((folder_ + "/schedstat").c_str(), O_RDONLY | O_CLOEXEC)) {}

bool OffCpu::is_alive() const { return access(folder_.c_str(), F_OK) == 0; }

void OffCpu::measure(NodeTime now) {
  if (now < measured_ + kBetweenMeasurings) return;
  const std::string text = read_short(counters_);
  std::string_view fields = text;
  const Duration ran{take_number(fields)};
  const Duration in_queue{take_number(fields)};
  if (ran == 0ns) return;
  const Duration off_cpu = now - measured_ - (ran - std::exchange(ran_, ran));
  const Duration unexplained = off_cpu - (in_queue - std::exchange(in_queue_, in_queue));
  if (std::exchange(measured_, now) == NodeTime{}) return;

  // Without a sleep, the rest was taken by a hypervisor, or is a stay in the queue that has not ended.
  bool slept = std::exchange(asleep_, false);
  if (unexplained > kNoise) {
    const std::string status = read_short(folder_ + "/status");
    const std::int64_t sleeps = number_after(status, "\nvoluntary_ctxt_switches:");
    asleep_ = !status.empty() && status.find("\nState:\tR") == std::string::npos;
    slept = std::exchange(sleeps_, sleeps) != sleeps || asleep_ || slept;
  }
  const Duration blocked = slept ? std::max(unexplained, 0ns) : 0ns;
  blocked_ += blocked;
  queued_ += off_cpu - blocked;
}

std::optional<OffCpu::Sleep> OffCpu::take_sleep() {
  if (!asleep_ || placed_ == blocked_) return std::nullopt;
  std::istringstream fields(read_short(folder_ + "/syscall"));
  std::vector<std::uint64_t> numbers;
  for (std::string field; fields >> field;) numbers.push_back(std::strtoull(field.c_str(), nullptr, 0));
  if (numbers.size() < 3) return std::nullopt;

  const std::uint64_t stack_pointer = numbers[numbers.size() - 2];
  stack_.resize(kStackCopyBytes);
  const iovec own{stack_.data(), stack_.size()};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
  const iovec other{reinterpret_cast<void*>(stack_pointer), stack_.size()};
  stack_.resize(static_cast<std::size_t>(std::max<ssize_t>(0, process_vm_readv(thread_, &own, 1, &other, 1, 0))));
  return Sleep{{numbers.back() - 1, stack_pointer, 0, stack_},
               std::min(blocked_ - std::exchange(placed_, blocked_), kLongestUnplaced),
               is_io(static_cast<std::int64_t>(numbers.front()))};
}

std::uint32_t OffCpu::threads() const {
  return static_cast<std::uint32_t>(number_after(read_short(folder_ + "/status"), "\nThreads:"));
}

}  // namespace waitline
