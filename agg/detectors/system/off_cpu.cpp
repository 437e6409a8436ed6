// Ranks are late because they have no core. That is one cause, whichever ranks and code it strikes.
#include "agg/detectors/causes/explain.hpp"
#include "agg/detectors/detectors.hpp"

namespace waitline {

void detect_off_cpu(Inquiry& inquiry) {
  const Evidence& evidence = inquiry.evidence;
  const auto is_crowded = [&](const Loss& loss) {
    return loss.kind == LossKind::kCrowdedCores || inquiry.is_crowded(loss);
  };
  const Claim left = inquiry.select([&](const Loss& loss) { return loss.blames_a_rank_in_mpi() || is_crowded(loss); });
  if (left.time < evidence.least_loss) return;
  FlatMap<RankProfiles::Times> times;
  left.culprits.for_each([&](WorldRank rank, double) {
    times[raw(rank)] = evidence.profiles.times(std::array{RankSpan{rank, sampled_from(left, inquiry.grid), left.last}});
  });
  const Claim claim = inquiry.select([&](const Loss& loss) {
    if (!loss.blames_a_rank_in_mpi() || is_crowded(loss)) return is_crowded(loss);
    return is_short_of_cpu(times[raw(loss.culprit)], is_mpi_call(loss.origin, evidence.sites));
  });
  if (claim.time < evidence.least_loss) return;
  const Waiters waiters = inquiry.waiters_of(claim);
  if (claim.time - waiters.clock_error < evidence.least_loss) return;

  const std::vector<WorldRank> causing = claim.culprits.main();
  Diagnosis diagnosis = explain(claim, {spans_of(causing, sampled_from(claim, inquiry.grid), claim.last)}, evidence);
  diagnosis.reason = Reason::kOffCpu;
  diagnosis.waits.causing = causing;
  const bool has_others = !without(waiters.ranks.main(), causing).empty();
  diagnosis.mend = has_others ? Mend{.way = Mend::kInSum, .culprits = causing} : Mend{.way = Mend::kEachStep};
  diagnosis.waits.placement = evidence.profiles.placement_of(claim.culprits.heaviest());
  if (const Site* neighbours = evidence.sites.find(diagnosis.waits.placement.neighbours))
    diagnosis.waits.circumstances.command = neighbours->name;
  if (claim.kinds.sum() > kMuchOutsideMpi * claim.time)
    diagnosis.mend = {.way = Mend::kByShare, .saved_share = waiters.ranks.typical() / waiters.ranks.sum()};
  inquiry.conclude(std::move(diagnosis), claim, waiters);
}

}  // namespace waitline
