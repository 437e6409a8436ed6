// Ranks are late because they have no core. That is one cause, whichever ranks and code it strikes.
#include "agg/findings/detectors/detectors.hpp"
#include "agg/findings/explain.hpp"

namespace waitline {

void detect_off_cpu(Inquiry& inquiry) {
  const Evidence& evidence = inquiry.evidence;
  const auto is_known = [](const Loss& loss) { return loss.culprit != kNoRank && !is_own_loss(loss.origin); };
  const auto is_crowded = [&](const Loss& loss) { return loss.origin == kCrowdedOrigin || inquiry.is_crowded(loss); };
  const Claim left = inquiry.select([&](const Loss& loss) { return is_known(loss) || is_crowded(loss); });
  if (left.time < evidence.threshold) return;
  FlatMap<RankProfiles::Times> times;
  left.culprits.for_each([&](WorldRank rank, double) {
    times[raw(rank)] = evidence.profiles.times(std::array{Pick{rank, sampled_from(left, inquiry.grid), left.last}});
  });
  const Claim claim = inquiry.select([&](const Loss& loss) {
    if (!is_known(loss) || is_crowded(loss)) return is_crowded(loss);
    const RankProfiles::Times own = times[raw(loss.culprit)];
    return is_mpi_call(loss.origin, evidence.sites) ? own.queued > 0.15 * own.all : own.kept_off > 0.15 * own.outside;
  });
  if (claim.time < evidence.threshold) return;
  const Suffering suffering = inquiry.suffering_from(claim);
  if (claim.time - suffering.doubt < evidence.threshold) return;

  const std::vector<WorldRank> causing = claim.culprits.above(0.25);
  Diagnosis diagnosis = explain(claim, {pick(causing, sampled_from(claim, inquiry.grid), claim.last)}, evidence);
  diagnosis.reason = Reason::kOffCpu;
  diagnosis.waits.causing = causing;
  const bool has_others = !without(suffering.ranks.above(0.25), causing).empty();
  diagnosis.mend = has_others ? Mend{.way = Mend::kInSum, .culprits = causing} : Mend{.way = Mend::kEachStep};
  diagnosis.waits.placement = evidence.profiles.placement_of(claim.culprits.heaviest());
  double own = 0;
  claim.origins.for_each([&](SiteId origin, double time) { own += is_own_loss(origin) ? time : 0; });
  if (own > 0.3 * claim.time)
    diagnosis.mend = {.way = Mend::kByShare, .saved_share = suffering.ranks.typical() / suffering.ranks.sum()};
  inquiry.conclude(std::move(diagnosis), claim, suffering);
}

}  // namespace waitline
