#include "agg/detectors/mpi/turning_point.hpp"

#include "agg/detectors/causes/explain.hpp"

namespace waitline {

std::optional<Interval> find_turning_point(const Claim& claim, WorldRank culprit, const std::vector<WorldRank>& others,
                                           const Inquiry& inquiry) {
  constexpr auto kOnEachSide = static_cast<std::size_t>(kIntervalsThatTell);
  const Evidence& evidence = inquiry.evidence;
  std::vector<Interval> intervals;
  for (const std::uint32_t index : claim.losses) {
    const Loss& loss = evidence.losses[index];
    if (loss.time > kDelayingInterval * claim.time && (intervals.empty() || intervals.back() != loss.interval))
      intervals.push_back(loss.interval);
  }
  if (intervals.size() < 2 * kOnEachSide || claim.time < evidence.least_loss) return std::nullopt;
  const Diagnosis whole = explain(
      claim, {{{culprit, claim.began, claim.last}}, spans_of(others, claim.began, claim.last, kWitnessesOfTurn)},
      evidence);
  const std::vector<CausePart>& parts = whole.waits.cause.parts;
  if (parts.size() < 2 || parts[1].share < kSecondCause || parts[0].share + parts[1].share < kTwoCausesTogether)
    return std::nullopt;

  const auto excess_before = [&](std::size_t part, Interval end) {
    if (whole.is_sampled) {
      const std::array own{RankSpan{culprit, claim.began, end - 1}};
      return time_in(parts[part].place.function, own, evidence) -
             time_in(parts[part].place.function, spans_of(others, claim.began, end - 1, kWitnessesOfTurn), evidence);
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
  double sharpest = kSharpTurn;
  for (std::size_t index = kOnEachSide; index + kOnEachSide <= intervals.size(); ++index) {
    const double apart =
        std::abs(excess_before(0, intervals[index]) / all[0] - excess_before(1, intervals[index]) / all[1]);
    if (apart > sharpest) std::tie(sharpest, best) = std::pair(apart, intervals[index]);
  }
  return best;
}

}  // namespace waitline
