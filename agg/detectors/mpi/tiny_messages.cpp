// Very many tiny messages. Their time is no waiting, so no other detector could have it.
#include "agg/detectors/detectors.hpp"

namespace waitline {

void detect_tiny_messages(Inquiry& inquiry) {
  const Claim claim = inquiry.select(LossKind::kTinyMessages);
  if (claim.time < inquiry.evidence.least_loss) return;
  const Waiters waiters = inquiry.waiters_of(claim);
  const CodePlace place = inquiry.evidence.sites.place_of(claim.paths.heaviest());
  const double each = waiters.ranks.typical() / std::max(waiters.ranks.sum(), 1.0);
  inquiry.conclude({.reason = Reason::kTinyMessages,
                    .waits = {.causing = claim.culprits.main(), .cause = {.place = place, .parts = {{place, "", 1}}}},
                    .mend = {.way = Mend::kByShare, .saved_share = each}},
                   claim, waiters);
}

}  // namespace waitline
