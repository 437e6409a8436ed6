#include "agg/findings/turning_point.hpp"

#include "agg/findings/explain.hpp"

namespace waitline {
namespace {

constexpr std::size_t kIntervalsOnEachSide = 3;
constexpr double kLeastShare = 0.1;

}  // namespace

std::optional<Interval> find_turning_point(const Claim& claim, WorldRank culprit, const std::vector<WorldRank>& others,
                                           const Inquiry& inquiry) {
  const Evidence& evidence = inquiry.evidence;
  std::vector<Interval> intervals;
  for (const std::uint32_t index : claim.losses) {
    const Loss& loss = evidence.losses[index];
    if (loss.time > 0.005 * claim.time && (intervals.empty() || intervals.back() != loss.interval))
      intervals.push_back(loss.interval);
  }
  if (intervals.size() < 2 * kIntervalsOnEachSide || claim.time < evidence.threshold) return std::nullopt;
  const Diagnosis whole =
      explain(claim, {{{culprit, claim.began, claim.last}}, pick(others, claim.began, claim.last, 8)}, evidence);
  const std::vector<CausePart>& parts = whole.waits.cause.parts;
  if (parts.size() < 2 || parts[1].share < kLeastShare || parts[0].share + parts[1].share < 0.75) return std::nullopt;

  const auto excess_before = [&](std::size_t part, Interval end) {
    if (whole.is_sampled) {
      const std::array own{Pick{culprit, claim.began, end - 1}};
      return time_in(parts[part].place.function, own, evidence) -
             time_in(parts[part].place.function, pick(others, claim.began, end - 1, 8), evidence);
    }
    double sum = 0;
    for (const std::uint32_t index : claim.losses) {
      const Loss& loss = evidence.losses[index];
      sum += loss.interval < end && (loss.origin == claim.origins.heaviest()) == (part == 0) ? loss.time : 0;
    }
    return sum;
  };
  const std::array all{excess_before(0, claim.last + 1), excess_before(1, claim.last + 1)};
  if (all[0] <= 0 || all[1] <= 0) return std::nullopt;
  std::optional<Interval> best;
  double sharpest = 0.8;
  for (std::size_t index = kIntervalsOnEachSide; index + kIntervalsOnEachSide <= intervals.size(); ++index) {
    const double apart =
        std::abs(excess_before(0, intervals[index]) / all[0] - excess_before(1, intervals[index]) / all[1]);
    if (apart > sharpest) std::tie(sharpest, best) = std::pair(apart, intervals[index]);
  }
  return best;
}

}  // namespace waitline
