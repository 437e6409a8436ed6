// Ranks wait for one message while they could work on others. Without such work, another order would save nothing.
#include "agg/findings/detectors/detectors.hpp"

namespace waitline {

void detect_wrong_order(Diagnosis& diagnosis, const Evidence& evidence) {
  Bottleneck& waits = diagnosis.waits;
  if (waits.wait != Metric::kLateSender || diagnosis.reason == Reason::kTinyMessages) return;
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
  if (ranks.sum() < 0.5 * diagnosis.time || evidence.sites.place_of(sites.heaviest()) != waits.where) return;
  diagnosis.reason = Reason::kWrongOrder;
  diagnosis.is_sampled = false;
  diagnosis.mend.way = Mend::kByShare;
  diagnosis.mend.saved_share = std::min(ranks.typical() / diagnosis.time, 1.0);
  waits.wait = Metric::kLateSenderWrongOrder;
  waits.causing = ranks.above(0.25);
  waits.cause = {.place = waits.where, .parts = {{waits.where, "", 1}}};
}

}  // namespace waitline
