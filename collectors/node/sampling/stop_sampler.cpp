#include "collectors/node/sampling/stop_sampler.hpp"

#include <sys/ptrace.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>

#include "collectors/node/sampling/cut_calls.hpp"
#include "collectors/node/symbols/libraries.hpp"
#include "os/proc_files.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

/// A stop costs a thread several times what the kernel's sample does, so there are a third as many.
constexpr int kPeriodsPerStop = 3;
/// The thread stands still, so a larger copy than the kernel's is worth its microseconds.
constexpr std::size_t kStoppedStackBytes = 16384;
/// More than a second's worth. The collector reads them ten times a second.
constexpr std::size_t kMostUnreadStops = 50;
/// A thread that seldom runs is seldom found running, and that sample then stands for several.
constexpr std::int64_t kMostPeriodsPerStop = 25;

/// The leak checker attaches to its own threads, and ends the program if another has.
bool checks_for_leaks(std::string_view file) { return is_one_of(file, {"libasan", "liblsan"}); }

/// Each stop would otherwise wake whichever thread waits for this process's children.
void silence_stops() {
  struct sigaction action{};
  sigaction(SIGCHLD, nullptr, &action);
  action.sa_flags |= SA_NOCLDSTOP;
  sigaction(SIGCHLD, &action, nullptr);
}

}  // namespace

class StopSampler::Tracer {
 public:
  struct Stop {
    NodeTime taken{};
    std::int64_t periods = 1;
    StackCopy registers;
    std::vector<char> bytes;
  };

  Tracer(pid_t thread, CutCalls cut_calls)
      : thread_(thread),
        cut_calls_(std::move(cut_calls)),
        system_call_(open(("/proc/" + std::to_string(thread) + "/syscall").c_str(), O_RDONLY | O_CLOEXEC)),
        counters_(open(("/proc/" + std::to_string(thread) + "/schedstat").c_str(), O_RDONLY | O_CLOEXEC)) {
    // To read this file takes the same right as to attach.
    if (!read_short(system_call_).empty()) return;
    if (read_short(counters_).empty()) throw ThreadHasEnded();
    throw std::runtime_error("ptrace may not reach the process; see kernel.yama.ptrace_scope");
  }

  void serve(Duration period) {
    Duration sampled = ran();
    for (std::uint64_t turn = random_id(); await_turn(period, ++turn);) {
      const Duration unsampled = period == kOnDemand ? period : ran() - sampled;
      const std::int64_t periods = (unsampled + period / 2) / period;
      if (periods <= 0 || !read_short(system_call_).starts_with("running")) continue;
      const BriefStop stop(thread_, cut_calls_);
      if (stop.has_ended()) return;
      if (!stop.registers()) continue;
      sampled += periods * period;
      Stop taken{node_now(), std::min(periods, kMostPeriodsPerStop), *stop.registers(),
                 read_memory(thread_, stop.registers()->stack_pointer, kStoppedStackBytes)};
      const std::scoped_lock lock(mutex);
      if (unread.size() < kMostUnreadStops) unread.push_back(std::move(taken));
    }
  }

  void tell(bool Tracer::* flag) {
    const std::scoped_lock lock(mutex);
    this->*flag = true;
    news_.notify_one();
  }

  std::mutex mutex;
  std::deque<Stop> unread;
  bool is_triggered = false;
  bool is_dismissed = false;

 private:
  [[nodiscard]] Duration ran() const { return Duration{number_after(read_short(counters_), "")}; }

  bool await_turn(Duration period, std::uint64_t turn) {
    std::unique_lock lock(mutex);
    const auto is_called = [&] { return is_dismissed || std::exchange(is_triggered, false); };
    if (period == kOnDemand) {
      news_.wait(lock, is_called);
    } else {
      // The turns must not keep step with a program.
      news_.wait_for(lock, period * 3 / 4 + Duration{mix(turn) % static_cast<std::uint64_t>(period.count() / 2)},
                     is_called);
    }
    return !is_dismissed;
  }

  pid_t thread_;
  CutCalls cut_calls_;
  FileDescriptor system_call_;
  FileDescriptor counters_;
  std::condition_variable news_;
};

bool StopSampler::is_allowed() {
  constexpr std::int64_t kOnlyForRoot = 2;
  const std::int64_t scope = number_after(read_short("/proc/sys/kernel/yama/ptrace_scope"), "");
  // A filter refuses the call before the kernel finds that there is no such tracee.
  return CutCalls::kCanMend && scope < kOnlyForRoot + (geteuid() == 0 ? 1 : 0) &&
         ptrace(PTRACE_DETACH, getpid(), nullptr, nullptr) != 0 && errno == ESRCH;
}

StopSampler::StopSampler(pid_t thread, Duration period, AddressSpace& space)
    : period_(period == kOnDemand ? period : kPeriodsPerStop * period) {
  static const bool allowed = (silence_stops(), is_allowed());
  if (!allowed) throw std::runtime_error("ptrace cannot stand in for it here");
  if (space.has_file(checks_for_leaks)) throw std::runtime_error("a stop would disturb the program's sanitizer");
  tracer_ = std::make_shared<Tracer>(thread, CutCalls(thread, space));
  // It may wait for a thread that hangs in the kernel, so nobody waits for it.
  std::thread([tracer = tracer_, period = period_] { tracer->serve(period); }).detach();
}

StopSampler::~StopSampler() { tracer_->tell(&Tracer::is_dismissed); }

void StopSampler::trigger() { tracer_->tell(&Tracer::is_triggered); }

std::optional<NodeTime> StopSampler::next_time() {
  const std::scoped_lock lock(tracer_->mutex);
  return tracer_->unread.empty() ? std::nullopt : std::optional(tracer_->unread.front().taken);
}

StackCopy StopSampler::take() {
  std::unique_lock lock(tracer_->mutex);
  StackCopy copy = tracer_->unread.front().registers;
  bytes_ = tracer_->unread.front().bytes;
  copy.bytes = bytes_;
  lock.unlock();
  skip();
  return copy;
}

void StopSampler::skip() {
  const std::scoped_lock lock(tracer_->mutex);
  if (--tracer_->unread.front().periods == 0) tracer_->unread.pop_front();
}

}  // namespace waitline
