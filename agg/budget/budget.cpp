#include "agg/budget/budget.hpp"

#include <utility>

#include "agg/excerpt.hpp"

namespace waitline {
namespace {

/// Each collector asks once a second, and all must know of a pause before it begins or ends.
constexpr Duration kNotice = 1200ms;
/// Nearly the time over which a cause is judged, so that one stretch is enough for a finding.
constexpr Duration kShortestStretch = 4s;
/// The stretch before a pause must be judged before the next one begins.
constexpr Duration kShortestPause = 3s;
/// This keeps within 2 % even a job whose calls cost as much as its own work.
constexpr Duration kLongestPause = 4min;
/// The rest is for samples and statuses, which go on in a pause.
constexpr double kShareForCalls = 0.75;
/// A job may spend what it has saved in this time, so that a passing burst is analysed in full.
constexpr Duration kSavedFor = 1min;

/// Savings are estimated from the first calls of a period, so a stretch begins with one.
JobTime next_period(JobTime time) { return ExcerptRule::start(ExcerptRule::period_of(time) + 1); }

}  // namespace

void Budget::follow(double share, double cost, JobTime now) {
  const JobTime before = followed_ == JobTime{} ? now : followed_;
  followed_ = now;
  if (share == 0) return;
  const double allowed = kShareForCalls * share;
  // A job within the budget runs up no debt.
  const double least = cost <= share ? std::min(credit_, 0.0) : -allowed * seconds(kLongestPause);
  credit_ += allowed * seconds(now - before) - cost * seconds(now - before - pause_.overlap(before, now));
  credit_ = std::clamp(credit_, least, allowed * seconds(kSavedFor));
  if (!std::exchange(is_exceeded_, cost > share)) exceeded_since_ = now;

  const JobTime soonest = now + kNotice;
  if (now < pause_.until) {
    // What follows a flood may be a long wait, which no estimate from the flood would show.
    if (cost < allowed) pause_.until = std::min(pause_.until, std::max(soonest, pause_.from + kShortestPause));
    return;
  }
  const double debt = (cost - allowed) * seconds(kNotice) - credit_;
  if (!is_exceeded_ || debt <= 0 || soonest < std::max(exceeded_since_, pause_.until) + kShortestStretch) return;
  pause_ = {soonest, next_period(soonest + std::clamp(from_seconds(std::min(debt / allowed, seconds(kLongestPause))),
                                                      kShortestPause, kLongestPause))};
}

}  // namespace waitline
