// Some rank is slow in each step, but not the same one. Over time, all have about the same work.
#include "agg/detectors/causes/explain.hpp"
#include "agg/detectors/detectors.hpp"

namespace waitline {
namespace {

/// Their sums over time are alike, so in each interval the ranks with much blame are set against the rest.
Sides late_and_timely(const Claim& claim, const Inquiry& inquiry, const std::vector<WorldRank>& ranks) {
  Sides sides{.are_fixed = false};
  for (auto next = claim.losses.begin(); next != claim.losses.end();) {
    const Interval interval = inquiry.evidence.losses[*next].interval;
    Weights<WorldRank> blame;
    Interval began = interval;
    for (; next != claim.losses.end() && inquiry.evidence.losses[*next].interval == interval; ++next) {
      const Loss& loss = inquiry.evidence.losses[*next];
      blame.add(loss.culprit, loss.time);
      began = std::min(began, loss.began);
    }
    const std::vector<WorldRank> late = blame.above(kLateInInterval);
    const std::vector<WorldRank> timely = without(ranks, late);
    if (timely.empty()) continue;
    // A wait that only just began in the interval before would halve the contrast.
    const Interval first = std::min(interval, began + inquiry.grid.stride());
    std::ranges::copy(spans_of(late, first, interval, kWitnessRanks), std::back_inserter(sides.culprits));
    std::ranges::copy(spans_of(timely, first, interval, kWitnessRanks), std::back_inserter(sides.others));
  }
  return sides;
}

/// Nothing if the claim costs too little.
std::optional<Diagnosis> explain_varying(const Claim& claim, const Inquiry& inquiry) {
  const Evidence& evidence = inquiry.evidence;
  if (claim.time < kSharedCause * evidence.least_loss) return std::nullopt;
  const Waiters waiters = inquiry.waiters_of(claim);
  if (claim.time - waiters.clock_error < kSharedCause * evidence.least_loss) return std::nullopt;

  const std::vector<WorldRank> causing = claim.culprits.notable();
  const Sides all{spans_of(causing, sampled_from(claim, inquiry.grid), claim.last)};
  Diagnosis diagnosis = explain(claim, all, evidence);
  if (diagnosis.reason == Reason::kOffCpu) return diagnosis;
  const Diagnosis sharper = explain(claim, late_and_timely(claim, inquiry, waiters.ranks.notable()), evidence);
  if (sharper.is_sampled && sharper.reason != Reason::kOffCpu) diagnosis = sharper;
  diagnosis.reason = sharper.reason == Reason::kSlowCore ? Reason::kSlowCore : Reason::kSlowRankVaries;
  // Of ranks that take turns, each is the late one for its share of the steps, and waits in the others.
  const double waiting_share = 1 - 1.0 / static_cast<double>(std::max<std::size_t>(waiters.ranks.notable().size(), 2));
  const double swings_could_cost = (kMostCoreSwing - 1) * waiting_share * evidence.profiles.times(all.culprits).running;
  if (sharper.reason == Reason::kSlowRank && waiters.ranks.typical() < swings_could_cost)
    diagnosis.waits.variant = Bottleneck::Variant::kMayBeCores;
  diagnosis.waits.causing = causing;
  diagnosis.mend.way = Mend::kEachStep;
  return diagnosis;
}

/// Two origins are two causes if each is worth a finding, and has a function of its own that stands out.
bool conclude_by_origin(const Claim& claim, Inquiry& inquiry) {
  std::vector<std::pair<Claim, Diagnosis>> causes;
  for (const SiteId origin : claim.origins.above(kSecondCause)) {
    Claim part = inquiry.select([&](const Loss& loss) {
      return loss.origin == origin && loss.blames_a_rank_in_mpi() && !inquiry.is_steady(loss);
    });
    std::optional<Diagnosis> diagnosis = explain_varying(part, inquiry);
    if (!diagnosis) continue;
    if (diagnosis->reason != Reason::kSlowRankVaries || !diagnosis->is_sampled ||
        diagnosis->waits.cause.parts.front().share < kMostly)
      return false;
    causes.emplace_back(std::move(part), std::move(*diagnosis));
  }
  if (causes.size() < 2) return false;
  for (auto& [part, diagnosis] : causes) inquiry.conclude(std::move(diagnosis), part, inquiry.waiters_of(part));
  return true;
}

}  // namespace

void detect_varying_rank(Inquiry& inquiry) {
  const Claim claim =
      inquiry.select([&](const Loss& loss) { return loss.blames_a_rank_in_mpi() && !inquiry.is_steady(loss); });
  if (claim.origins.largest_share() < kNearlyAll && conclude_by_origin(claim, inquiry)) return;
  std::optional<Diagnosis> diagnosis = explain_varying(claim, inquiry);
  if (diagnosis && diagnosis->reason == Reason::kOffCpu) return inquiry.mark_crowded(claim);
  if (diagnosis) inquiry.conclude(std::move(*diagnosis), claim, inquiry.waiters_of(claim));
}

}  // namespace waitline
