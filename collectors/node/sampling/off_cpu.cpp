#include "collectors/node/sampling/off_cpu.hpp"

#include <algorithm>

#include "collectors/node/sampling/sleeper.hpp"
#include "os/proc_files.hpp"

namespace waitline {
namespace {

constexpr Duration kBetweenMeasurings = 50ms;
/// The counters lag by up to a timer tick.
constexpr Duration kNoise = 5ms;
constexpr Duration kLongestUnplaced = 500ms;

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
  stolen_ += unexplained - blocked;
}

std::optional<int> OffCpu::cpu() const {
  constexpr int kFieldsFromStateToCpu = 36;
  const std::string text = read_short(folder_ + "/stat");
  std::size_t place = text.rfind(')');
  if (place == std::string::npos || text.compare(place, 3, ") R") != 0) return std::nullopt;
  for (int field = 0; field <= kFieldsFromStateToCpu && place != std::string::npos; ++field)
    place = text.find(' ', place + 1);
  if (place == std::string::npos) return std::nullopt;
  return static_cast<int>(number_after(text.substr(place), ""));
}

std::optional<OffCpu::Sleep> OffCpu::sleep_now() {
  const std::optional<Sleeper> sleeper = Sleeper::parse(read_short(folder_ + "/syscall"));
  if (!sleeper || sleeper->has_ended()) return std::nullopt;
  return Sleep{sleeper->copy_stack(thread_, stack_), 0ns, sleeper->is_in_io()};
}

std::optional<OffCpu::Sleep> OffCpu::take_sleep() {
  std::optional<Sleep> sleep = asleep_ && placed_ != blocked_ ? sleep_now() : std::nullopt;
  if (sleep) sleep->time = std::min(blocked_ - std::exchange(placed_, blocked_), kLongestUnplaced);
  return sleep;
}

std::uint32_t OffCpu::threads() const {
  return static_cast<std::uint32_t>(number_after(read_short(folder_ + "/status"), "\nThreads:"));
}

}  // namespace waitline
