// A few ranks have next to no work, as a manager that only hands it out. The many that they wait for are not slow.
#include "agg/findings/detectors/detectors.hpp"

namespace waitline {

void detect_idle_ranks(Diagnosis& diagnosis, const Claim& claim, const Suffering& suffering, const Evidence& evidence) {
  const std::vector<WorldRank>& busy = diagnosis.waits.causing;
  const std::vector<WorldRank> idle = without(suffering.ranks.above(0.25), busy);
  if (idle.empty() || busy.size() <= idle.size()) return;
  std::vector<double> work(evidence.ranks);
  for (const Stay& stay : evidence.work) {
    if (stay.interval >= claim.first && stay.interval <= claim.last) work[raw(stay.rank)] += stay.time;
  }
  const auto mean = [&](const std::vector<WorldRank>& ranks) {
    double sum = 0;
    for (const WorldRank rank : ranks) sum += work[raw(rank)];
    return sum / static_cast<double>(ranks.size());
  };
  if (mean(idle) >= 0.1 * mean(busy)) return;
  diagnosis.reason = Reason::kIdleRanks;
  diagnosis.mend = {
      .way = Mend::kByShare, .culprits = busy, .saved_share = 1.0 / static_cast<double>(busy.size() + idle.size())};
}

}  // namespace waitline
