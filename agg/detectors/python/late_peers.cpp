// Ranks of PyTorch or NCCL wait for some that are late throughout. Their waits come from samples, so all share some
// noise.
#include "agg/detectors/causes/explain.hpp"
#include "agg/detectors/detectors.hpp"

namespace waitline {

void detect_late_peers(Inquiry& inquiry) {
  const Evidence& evidence = inquiry.evidence;
  const std::vector<WorldRank> late = inquiry.select(LossKind::kPeerWait).culprits.above(kLatePeer);
  const Claim claim = inquiry.select([&](const Loss& loss) {
    return loss.kind == LossKind::kPeerWait && std::ranges::binary_search(late, loss.culprit);
  });
  if (claim.time < kSharedCause * evidence.least_loss) return;
  const Waiters waiters = inquiry.waiters_of(claim);
  const std::vector<WorldRank> others = without(waiters.ranks.notable(), late);
  // Ranks that take turns at being late wait about as long as they make others wait.
  double own_waiting = 0;
  for (const WorldRank rank : late) own_waiting += waiters.ranks.of(rank);
  if (others.empty() || claim.time - 2 * own_waiting < kSharedCause * evidence.least_loss) return;

  Diagnosis diagnosis =
      explain(claim, {spans_of(late, claim.first, claim.last), spans_of(others, claim.first, claim.last)}, evidence);
  diagnosis.waits.causing = late;
  // Without the extra, the run would go at the pace of the rank that waits least.
  double least = claim.time;
  for (const WorldRank rank : others) least = std::min(least, waiters.ranks.of(rank));
  diagnosis.mend = {.way = Mend::kByShare,
                    .culprits = late,
                    .saved_share = 1.0 / evidence.ranks,
                    .removed_factor = evidence.ranks * least / claim.time};
  inquiry.conclude(std::move(diagnosis), claim, waiters);
}

}  // namespace waitline
