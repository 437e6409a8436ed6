// All ranks are blocked in input or output. Nobody waits for another, so no other detector sees it.
#include "agg/findings/detectors/detectors.hpp"
#include "agg/findings/thread_contrast.hpp"

namespace waitline {

void detect_all_in_io(Inquiry& inquiry) {
  const Evidence& evidence = inquiry.evidence;
  const Claim claim = inquiry.select([](const Loss& loss) { return loss.origin == kIoOrigin; });
  const double share = share_of_least(claim, evidence.ranks);
  if (claim.time < kSharedCause * evidence.threshold || share * evidence.ranks < 0.5) return;
  Diagnosis diagnosis = explain_threads(claim, kIoOrigin, inquiry);
  diagnosis.reason = Reason::kAllInIo;
  diagnosis.waits.causing = claim.culprits.above(0);
  diagnosis.mend = {.way = Mend::kByShare, .saved_share = share};
  inquiry.conclude(std::move(diagnosis), claim, inquiry.suffering_from(claim));
}

}  // namespace waitline
