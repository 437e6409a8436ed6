// Ranks wait for one message while they could work on others. Without such work, another order would save nothing.
#include "agg/detectors/detectors.hpp"

namespace waitline {

void detect_wrong_order(Diagnosis& diagnosis, const Evidence& evidence) {
  Bottleneck& waits = diagnosis.waits;
  if (diagnosis.reason == Reason::kTinyMessages) return;
  const Interval first = evidence.losses[diagnosis.losses.front()].interval;
  const Interval last = evidence.losses[diagnosis.losses.back()].interval;
  Weights<SiteId> sites;
  Weights<WorldRank> ranks;
  for (const RankTime& row : evidence.avoidable) {
    if (row.interval < first || row.interval > last || !std::ranges::binary_search(waits.waiting, row.rank)) continue;
    sites.add(row.path, row.time);
    ranks.add(row.rank, row.time);
  }
  const double least = kAvoidableByOrder * diagnosis.time;
  if (ranks.sum() < least) return;
  const SiteId site = sites.heaviest();
  double waited_there = 0;
  for (const WaitState& wait : evidence.waits) {
    if (wait.site == site && wait.is_mpi_wait() && std::ranges::binary_search(diagnosis.mend.origins, wait.origin))
      waited_there += wait.time;
  }
  if (waited_there < least) return;
  waits.where = evidence.sites.place_of(site);
  waits.call = evidence.sites.name_of(site);
  diagnosis.reason = Reason::kWrongOrder;
  diagnosis.is_sampled = false;
  diagnosis.mend.way = Mend::kByShare;
  diagnosis.mend.saved_share = std::min(ranks.typical() / diagnosis.time, 1.0);
  waits.wait = Metric::kLateSenderWrongOrder;
  waits.causing = ranks.main();
  waits.cause = {.place = waits.where, .parts = {{waits.where, "", 1}}};
}

}  // namespace waitline
