// Very many tiny messages. Their time is no waiting, so no other detector could have it.
#include "agg/findings/detectors/detectors.hpp"

namespace waitline {

void detect_tiny_messages(Inquiry& inquiry) {
  const Claim claim = inquiry.select([](const Loss& loss) { return loss.origin == kTinyOrigin; });
  if (claim.time < inquiry.evidence.threshold) return;
  const Suffering suffering = inquiry.suffering_from(claim);
  const CodePlace place = inquiry.evidence.sites.place_of(claim.paths.heaviest());
  const double each = suffering.ranks.typical() / std::max(suffering.ranks.sum(), 1.0);
  inquiry.conclude(
      {.reason = Reason::kTinyMessages,
       .waits = {.causing = claim.culprits.above(0.25), .cause = {.place = place, .parts = {{place, "", 1}}}},
       .mend = {.way = Mend::kByShare, .saved_share = each}},
      claim, suffering);
}

}  // namespace waitline
