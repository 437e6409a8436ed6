// A sample of all ranks' calls, and of what each needed of others, from which savings are estimated.
//
// Job time is cut into periods, and an excerpt is the beginning of one: as far as no rank has made too many calls.
#pragma once

#include <algorithm>

#include "core/containers/plain_vector.hpp"
#include "core/location.hpp"
#include "core/time.hpp"

namespace waitline {

using Period = std::int64_t;

class ExcerptRule {
 public:
  explicit constexpr ExcerptRule(std::uint32_t ranks)
      : steps_(std::max(ranks > kRanksOfHugeJob ? kFewestSteps / 2 : kFewestSteps, kStepsInAll / std::max(ranks, 1U))),
        every_(1 + ranks / kRanksInEach) {}

  /// About 4 s each.
  static constexpr Period period_of(JobTime time) { return time.time_since_epoch().count() >> kLevel; }
  static constexpr JobTime start(Period period) { return JobTime{Duration{period << kLevel}}; }
  static constexpr JobTime last_moment(Period period) { return start(period) + Duration{(Period{1} << kLevel) - 1}; }
  /// How many of each rank's steps are taken.
  [[nodiscard]] constexpr std::uint32_t steps_in(Period period) const { return period % every_ == 0 ? steps_ : 0; }

 private:
  static constexpr int kLevel = 32;
  static constexpr std::uint32_t kStepsInAll = 1U << 16U;
  static constexpr std::uint32_t kFewestSteps = 96;
  /// One aggregator holds the whole excerpt, at about 150 bytes a step.
  static constexpr std::uint32_t kRanksOfHugeJob = 1U << 15U;
  static constexpr std::uint32_t kRanksInEach = 4096;

  std::uint32_t steps_;
  Period every_;
};

/// Something that a call could not have returned without, whether it waited for it or not.
struct Dependency {
  enum Kind : std::uint8_t {
    kGives = 1U << 0U,  // in a collective, the others need it
    kNeeds = 1U << 1U,  // and it needs them
    kMessage = 1U << 2U,
    kProgress = 1U << 3U,  // of a message: it needs the other rank only to be in MPI
  };

  JobTime at{};       // within the call, at its end
  JobTime entered{};  // of a message, the other rank's call; of a collective, this rank's
  WorldRank rank{};
  std::uint32_t other = 0;  // that rank, or a number for the operation
  std::uint8_t kind = kMessage;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(at, entered, rank, other, kind);
  }
};

struct ExcerptStep {
  JobTime enter{};
  JobTime exit{};
  SiteId before = kNoSite;
  SiteId call = kNoSite;
  WorldRank rank{};
  float outside = 0;  // nanoseconds in `before`

  template <class Archive>
  void serialize(Archive& archive) {
    archive(enter, exit, before, call, rank, outside);
  }
};

/// Pieces of excerpts, each rank's steps in order.
struct ExcerptPieces {
  PlainVector<ExcerptStep> steps;
  PlainVector<Dependency> dependencies;
  PlainVector<JobTime> cuts;  // from each to the end of its period, some rank's steps are missing

  template <class Archive>
  void serialize(Archive& archive) {
    archive(steps, dependencies, cuts);
  }
};

/// Spares a busy rank the dependencies that no excerpt will want. It errs towards keeping them.
class DependencyFilter {
 public:
  /// The rank has made so many steps, the last at this time.
  void follow(std::uint64_t steps, JobTime time, const ExcerptRule& rule) {
    if (const Period period = ExcerptRule::period_of(time); period != period_) *this = {period, steps};
    if (steps - steps_before_ >= rule.steps_in(period_)) shut_ = std::min(shut_, time);
  }

  [[nodiscard]] bool admits(JobTime at) const { return at <= shut_ || at > ExcerptRule::last_moment(period_); }

  DependencyFilter() = default;

 private:
  DependencyFilter(Period period, std::uint64_t steps) : period_(period), steps_before_(steps) {}

  Period period_ = 0;
  std::uint64_t steps_before_ = 0;
  JobTime shut_ = JobTime::max();
};

}  // namespace waitline
