#include "collectors/node/course/course_watch.hpp"

#include <sys/wait.h>

#include "collectors/node/tree/launch.hpp"

namespace waitline {
namespace {

constexpr Duration kBetweenTallies = 400ms;
/// The kernel counts CPU time in ticks, and a job's start is no measure of its need.
constexpr Duration kCoresCountedOver = 1s;
constexpr Duration kBetweenLimits = 5s;
/// Slurm's clock and the job's may differ by a little.
constexpr Duration kBeforeTimeLimit = 5s;

}  // namespace

void CourseWatch::begin(pid_t process) {
  if (allowance_) return;
  const Launch launch(process);
  course.allocation = launch.allocation();
  course.steps.planned = launch.planned_steps();
  memory_kills_ = latest_kills_ = allowance_.emplace(process).memory_kills();
}

void CourseWatch::tally(std::span<const Share> ranks, NodeTime now) {
  next_tally_ = now + kBetweenTallies;
  if (ranks.empty() || !allowance_ || course.death) return;
  NodeMemory& memory = course.memory;
  if (now >= next_limits_) {
    next_limits_ = now + kBetweenLimits;
    const Limits limits = allowance_->limits(course.allocation.memory);
    std::tie(memory.limit, memory.limit_source) = std::pair(limits.memory, limits.memory_source);
    // A kill that all ranks have survived since the reading before was another process's.
    memory_kills_ = std::exchange(latest_kills_, allowance_->memory_kills());
  }
  std::uint64_t shared = 0;
  double node_rate = 0;
  memory.used = 0;
  course.growth.reset();
  for (const Share& one : ranks) {
    const ProcessMemory& own = one.memory->latest();
    memory.used += own.own;
    memory.peak = std::max(memory.peak, own.peak);
    shared = std::max(shared, own.shared);
    const std::optional<Growth> growth = one.memory->growth(one.rank);
    node_rate += growth.value_or(Growth{}).rate;
    if (growth && growth->rate > course.growth.value_or(Growth{}).rate) course.growth = growth;
  }
  if (course.growth) course.growth->node_rate = node_rate;
  memory.used += shared;
  memory.peak = std::max(memory.peak, memory.used);

  if (now < cpu_counted_ + kCoresCountedOver) return;
  Duration more{};
  for (const Share& one : ranks)
    more += std::max(one.cpu - std::exchange(cpu_.try_emplace(one.rank, one.cpu).first->second, one.cpu), 0ns);
  course.peak_cores = std::max(course.peak_cores, seconds(more) / seconds(now - std::exchange(cpu_counted_, now)));
}

void CourseWatch::keep(const std::vector<FileUse>& files) {
  course.files.insert(course.files.end(), files.begin(), files.end());
  keep_costliest(course.files);
}

void CourseWatch::note_death(Death death, std::optional<int> wait_status) {
  if (course.death) return;
  const int signal = wait_status && WIFSIGNALED(*wait_status) ? WTERMSIG(*wait_status) : 0;
  const bool may_be_killed = !wait_status || signal == SIGKILL;
  const bool is_asked_to_end =
      signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT || signal == SIGPIPE;
  const JobTime limit = course.allocation.ends;
  death.signal = static_cast<std::uint32_t>(signal);
  const bool is_at_time_limit =
      limit != JobTime{} && death.at > limit - kBeforeTimeLimit && (may_be_killed || is_asked_to_end || is_cancelled_);
  const bool has_kernel_killed = allowance_ && allowance_->memory_kills() > memory_kills_;
  // Slurm's own watch over memory leaves no count.
  const bool is_over_allocation = course.allocation.memory > 0 && course.memory.used > course.allocation.memory;
  if (may_be_killed && (has_kernel_killed || (is_over_allocation && !is_at_time_limit))) {
    death.cause = Death::Cause::kMemory;
  } else if (is_at_time_limit) {
    death.cause = Death::Cause::kTimeLimit;
  } else if (signal != 0 && !is_asked_to_end && !is_cancelled_) {
    death.cause = Death::Cause::kSignal;
  }
  course.death = std::move(death);
}

void CourseWatch::note_later_death(Death death, std::optional<int> wait_status) {
  constexpr Duration kLongestDying = 1s;
  const int signal = wait_status && WIFSIGNALED(*wait_status) ? WTERMSIG(*wait_status) : 0;
  // A peer's end may bring an abort or a bus error, but not these.
  if ((signal != SIGSEGV && signal != SIGFPE && signal != SIGILL) || !course.death ||
      course.death->cause != Death::Cause::kSignal || course.death->signal != SIGKILL ||
      death.at > course.death->at + kLongestDying)
    return;
  course.death.reset();
  note_death(std::move(death), wait_status);
}

Course CourseWatch::with(std::vector<FileUse> files_of_living) const {
  Course whole = course;
  whole.files.insert(whole.files.end(), files_of_living.begin(), files_of_living.end());
  keep_costliest(whole.files);
  return whole;
}

}  // namespace waitline
