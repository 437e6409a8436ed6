// Ranks wait for one message while they could work on others. Without such work, another order would save nothing.
#include "agg/findings/detectors/detectors.hpp"

namespace waitline {

void detect_wrong_order(Diagnosis& diagnosis, const Evidence& evidence) {
  Bottleneck& waits = diagnosis.waits;
  if (diagnosis.reason == Reason::kTinyMessages) return;
  const Interval first = evidence.losses[diagnosis.losses.front()].interval;
  const Interval last = evidence.losses[diagnosis.losses.back()].interval;
  Weights<SiteId> sites;
  Weights<WorldRank> ranks;
  for (const Stay& stay : evidence.avoidable) {
    if (stay.interval < first || stay.interval > last || !std::ranges::binary_search(waits.waiting, stay.rank))
      continue;
    sites.add(stay.path, stay.time);
    ranks.add(stay.rank, stay.time);
  }
  // The sender may wait as long again for the receiver's late work.
  const double least = 0.4 * diagnosis.time;
  if (ranks.sum() < least) return;
  const SiteId site = sites.heaviest();
  double waited_there = 0;
  for (const Effect& effect : evidence.effects)
    waited_there +=
        effect.site == site && std::ranges::binary_search(diagnosis.mend.origins, effect.path) ? effect.time : 0;
  if (waited_there < least) return;
  waits.where = evidence.sites.place_of(site);
  waits.call = evidence.sites.name_of(site);
  diagnosis.reason = Reason::kWrongOrder;
  diagnosis.is_sampled = false;
  diagnosis.mend.way = Mend::kByShare;
  diagnosis.mend.saved_share = std::min(ranks.typical() / diagnosis.time, 1.0);
  waits.wait = Metric::kLateSenderWrongOrder;
  waits.causing = ranks.above(0.25);
  waits.cause = {.place = waits.where, .parts = {{waits.where, "", 1}}};
}

}  // namespace waitline
