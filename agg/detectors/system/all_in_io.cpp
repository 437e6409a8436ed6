// All ranks are blocked in input or output. Nobody waits for another, so no other detector sees it.
#include "agg/detectors/causes/thread_contrast.hpp"
#include "agg/detectors/detectors.hpp"

namespace waitline {

void detect_all_in_io(Inquiry& inquiry) {
  const Evidence& evidence = inquiry.evidence;
  const Claim claim = inquiry.select(LossKind::kIo);
  const double share = share_of_least(claim, evidence.ranks);
  if (claim.time < kSharedCause * evidence.least_loss || share * evidence.ranks < kEvenIo) return;
  Diagnosis diagnosis = explain_threads(claim, LossKind::kIo, inquiry);
  diagnosis.reason = Reason::kAllInIo;
  diagnosis.waits.causing = claim.culprits.above(0);
  diagnosis.mend = {.way = Mend::kByShare, .saved_share = share};
  inquiry.conclude(std::move(diagnosis), claim, inquiry.waiters_of(claim));
}

}  // namespace waitline
