// The job runs towards a limit of its memory or its time, or has been ended.
#include <csignal>

#include "agg/detectors/detectors.hpp"

namespace waitline {

std::optional<Finding> detect_past_time_limit(const CourseEvidence& evidence) {
  const Steps& steps = evidence.course.steps;
  const JobTime limit = evidence.course.allocation.ends;
  const std::optional<Duration> to_go = steps.time_to_go();
  if (!to_go || limit == JobTime{} || steps.time_at(1) - steps.time_at(0) < kLeastTimeForTrend ||
      steps.marks.back().at + *to_go <= limit)
    return std::nullopt;
  return Finding{.reason = Reason::kPastTimeLimit,
                 .facts = ResourceUse{.amount = static_cast<double>(steps.count()),
                                      .available = static_cast<double>(steps.planned),
                                      .is_of_job = true,
                                      .time = steps.marks.back().at + *to_go - limit}};
}

std::optional<Finding> detect_growing_memory(const CourseEvidence& evidence) {
  const std::optional<Growth>& growth = evidence.course.growth;
  if (!growth) return std::nullopt;
  ResourceUse use = evidence.use_of(growth->rank, growth->keeper);
  const double left = static_cast<double>(evidence.memory_at(growth->rank).room()) / growth->node_rate;
  // Without steps, a growth is most likely the loading of data.
  if (left > seconds(evidence.course.steps.marks.empty() ? kSoonOutOfMemory : kEverOutOfMemory)) return std::nullopt;
  std::tie(use.rate, use.time) = std::pair(growth->rate, from_seconds(left));
  return Finding{.reason = Reason::kGrowingMemory, .facts = use};
}

std::optional<Finding> detect_death(const CourseEvidence& evidence) {
  constexpr auto kOfOwnFaults =
      std::to_array<std::uint32_t>({SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS});
  const std::optional<Death>& death = evidence.course.death;
  if (!death || death->cause == Death::Cause::kOrdered) return std::nullopt;
  ResourceUse use = evidence.use_of(death->rank, death->place);
  use.amount = static_cast<double>(evidence.memory_at(death->rank).peak);
  std::tie(use.signal, use.command) = std::pair(death->signal, death->program);
  use.time = evidence.course.allocation.time_limit();
  if (death->cause == Death::Cause::kSignal && std::ranges::count(kOfOwnFaults, death->signal) > 0)
    return Finding{.reason = Reason::kCrashed, .facts = use};
  // The time limit strikes all ranks alike.
  if (death->cause == Death::Cause::kTimeLimit) use.rank = kNoRank;
  return Finding{.reason = Reason::kKilled,
                 .facts = use,
                 .caveat = Note{death->cause == Death::Cause::kMemory      ? NoteKind::kOutOfMemory
                                : death->cause == Death::Cause::kTimeLimit ? NoteKind::kTimeLimit
                                                                           : NoteKind::kNotOutOfMemory}};
}

}  // namespace waitline
