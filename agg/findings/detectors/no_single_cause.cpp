// Much waiting is left, in pieces that are each too small or that nothing explains.
#include "agg/findings/detectors/detectors.hpp"

namespace waitline {

void detect_no_single_cause(Inquiry& inquiry) {
  const Claim claim = inquiry.select([](const Loss& loss) { return !is_own_loss(loss.origin); });
  const double least = kSharedCause * inquiry.evidence.threshold;
  if (claim.time < least) return;
  const Suffering suffering = inquiry.suffering_from(claim);
  if (claim.time - suffering.doubt >= least) inquiry.conclude({.reason = Reason::kNoSingleCause}, claim, suffering);
}

}  // namespace waitline
