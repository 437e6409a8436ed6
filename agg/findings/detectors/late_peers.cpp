// Ranks of torchrun wait for some that are late throughout. Their waits come from samples, so all share some noise.
#include "agg/findings/detectors/detectors.hpp"
#include "agg/findings/explain.hpp"

namespace waitline {

void detect_late_peers(Inquiry& inquiry) {
  const Evidence& evidence = inquiry.evidence;
  const std::vector<WorldRank> late =
      inquiry.select([](const Loss& loss) { return loss.origin == kPythonOrigin; }).culprits.above(0.5);
  const Claim claim = inquiry.select(
      [&](const Loss& loss) { return loss.origin == kPythonOrigin && std::ranges::binary_search(late, loss.culprit); });
  if (claim.time < kSharedCause * evidence.threshold) return;
  const Suffering suffering = inquiry.suffering_from(claim);
  const std::vector<WorldRank> others = without(suffering.ranks.above(0.1), late);
  double suffered = 0;
  for (const WorldRank rank : late) suffered += suffering.ranks.of(rank);
  if (others.empty() || claim.time - 2 * suffered < kSharedCause * evidence.threshold) return;

  Diagnosis diagnosis =
      explain(claim, {pick(late, claim.first, claim.last), pick(others, claim.first, claim.last)}, evidence);
  diagnosis.waits.causing = late;
  // Without the extra, the run would go at the pace of the rank that waits least.
  double least = claim.time;
  for (const WorldRank rank : others) least = std::min(least, suffering.ranks.of(rank));
  diagnosis.mend = {.way = Mend::kByShare,
                    .culprits = late,
                    .saved_share = 1.0 / evidence.ranks,
                    .removed_factor = evidence.ranks * least / claim.time};
  inquiry.conclude(std::move(diagnosis), claim, suffering);
}

}  // namespace waitline
