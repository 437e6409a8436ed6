// A few ranks have next to no work, as a manager that only hands it out. The many that they wait for are not slow.
#include "agg/detectors/detectors.hpp"

namespace waitline {

void detect_idle_ranks(Diagnosis& diagnosis, const Claim& claim, const Waiters& waiters, const Evidence& evidence) {
  const std::vector<WorldRank>& busy = diagnosis.waits.causing;
  const std::vector<WorldRank> idle = without(waiters.ranks.main(), busy);
  if (idle.empty() || busy.size() <= idle.size()) return;
  std::vector<double> work(evidence.ranks);
  for (const RankTime& row : evidence.work) {
    if (row.interval >= claim.first && row.interval <= claim.last) work[raw(row.rank)] += row.time;
  }
  const auto mean = [&](const std::vector<WorldRank>& ranks) {
    double sum = 0;
    for (const WorldRank rank : ranks) sum += work[raw(rank)];
    return sum / static_cast<double>(ranks.size());
  };
  if (mean(idle) >= kIdleWork * mean(busy)) return;
  diagnosis.reason = Reason::kIdleRanks;
  diagnosis.mend = {
      .way = Mend::kByShare, .culprits = busy, .saved_share = 1.0 / static_cast<double>(busy.size() + idle.size())};
}

}  // namespace waitline
