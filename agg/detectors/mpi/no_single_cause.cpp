// Much waiting is left, in pieces that are each too small or that nothing explains.
#include "agg/detectors/detectors.hpp"

namespace waitline {

void detect_no_single_cause(Inquiry& inquiry) {
  const Claim claim = inquiry.select(LossKind::kMpiWait);
  const double least = kSharedCause * inquiry.evidence.least_loss;
  if (claim.time < least) return;
  const Waiters waiters = inquiry.waiters_of(claim);
  if (claim.time - waiters.clock_error >= least) inquiry.conclude({.reason = Reason::kNoSingleCause}, claim, waiters);
}

}  // namespace waitline
