// All ranks are in input or output. Nobody waits for another, so no other detector sees it.
#include "agg/detectors/causes/thread_contrast.hpp"
#include "agg/detectors/detectors.hpp"

namespace waitline {

void detect_all_in_io(Inquiry& inquiry) {
  const Evidence& evidence = inquiry.evidence;
  const Claim claim =
      inquiry.select([](const Loss& loss) { return loss.kind == LossKind::kIo || loss.kind == LossKind::kFileCalls; });
  const double share = share_of_least(claim, evidence.ranks);
  const Waiters waiters = inquiry.waiters_of(claim);
  const double weight = claim.time - (1 - kWeightOfFileCalls) * waiters.metrics.of(Metric::kInFileCalls);
  if (weight < kSharedCause * evidence.least_loss || share * evidence.ranks < kEvenIo) return;
  const auto is_its_small_part = [&](const Diagnosis& known) {
    return known.reason == Reason::kSmallIo && known.time > claim.time;
  };
  if (std::ranges::any_of(inquiry.diagnoses, is_its_small_part)) return;

  Diagnosis diagnosis = explain_threads(claim, LossKind::kIo, inquiry);
  diagnosis.reason = Reason::kAllInIo;
  diagnosis.waits.causing = claim.culprits.above(0);
  // No sample is taken within MPI, so each of its calls on files stands for itself.
  if (waiters.metrics.heaviest() == Metric::kInMpiFile)
    diagnosis.is_sampled = find_code_behind(LossKind::kFileCalls, claim, evidence, diagnosis.waits);
  diagnosis.mend = {.way = Mend::kByShare, .saved_share = share};
  inquiry.conclude(std::move(diagnosis), claim, waiters);
}

}  // namespace waitline
