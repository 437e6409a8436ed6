#include "agg/findings/peer_waits.hpp"

namespace waitline {
namespace {

/// Of the way from the least wait to the most.
constexpr double kNearlyLeast = 0.25;

void blame_interval(RecentBlame& blame, std::span<const Stay> waits, const Statuses& statuses, Interval interval) {
  Weights<WorldRank> waited;
  for (const Stay& wait : waits) waited.add(wait.rank, wait.time);
  const JobTime time = Grid::start(waits.front().interval);
  std::vector<WorldRank> present;
  for (std::uint32_t rank = 0; rank < statuses.size(); ++rank) {
    if (statuses[rank] && statuses[rank]->from <= time && statuses[rank]->until > time)
      present.push_back(WorldRank{rank});
  }
  if (present.empty()) return;
  const auto time_of = [&](WorldRank rank) { return waited.of(rank); };
  const double least = time_of(std::ranges::min(present, {}, time_of));
  const double most = time_of(waited.heaviest());
  double lost = 0;
  for (const Stay& wait : waits) {
    const double extra = wait.time * (1 - least / std::max<double>(time_of(wait.rank), 1));
    if (extra <= 0) continue;
    lost += extra;
    blame.effects.add({interval, kPythonOrigin, wait.path, kNoRank, wait.rank, static_cast<float>(extra), 0,
                       Metric::kWaitDistributed});
  }
  std::erase_if(present, [&](WorldRank rank) { return time_of(rank) > least + kNearlyLeast * (most - least); });
  for (const WorldRank rank : lost > 0 ? std::span(present) : std::span<WorldRank>())
    blame.losses.add({interval, interval, kPythonOrigin, kNoSite, rank, lost / static_cast<double>(present.size())});
}

}  // namespace

void blame_peer_waits(RecentBlame& blame, const Statuses& statuses, Interval earliest, Interval last) {
  blame.peer_waits.sort();
  for (std::span<Stay> due; !(due = blame.peer_waits.between(kFirstInterval, last)).empty();) {
    const std::span<Stay> waits = blame.peer_waits.between(kFirstInterval, due.front().interval);
    blame_interval(blame, waits, statuses, std::max(waits.front().interval, earliest));
    blame.peer_waits.erase(waits);
  }
}

}  // namespace waitline
