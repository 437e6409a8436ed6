#include "agg/evidence/peer_waits.hpp"

namespace waitline {
namespace {

/// Samples measure a wait only roughly. So a rank also counts as waited for if its wait lies within this share of
/// the way from the shortest to the longest.
constexpr double kNearlyLeast = 0.25;

void blame_interval(RecentLosses& recent, std::span<const RankTime> waits, const Statuses& statuses,
                    Interval interval) {
  Weights<WorldRank> waited;
  for (const RankTime& wait : waits) waited.add(wait.rank, wait.time);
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
  for (const RankTime& wait : waits) {
    const double extra = wait.time * (1 - least / std::max<double>(time_of(wait.rank), 1));
    if (extra <= 0) continue;
    lost += extra;
    recent.waits.add({.interval = interval,
                      .site = wait.path,
                      .waiter = wait.rank,
                      .time = static_cast<float>(extra),
                      .metric = Metric::kWaitDistributed,
                      .kind = LossKind::kPeerWait});
  }
  std::erase_if(present, [&](WorldRank rank) { return time_of(rank) > least + kNearlyLeast * (most - least); });
  for (const WorldRank rank : lost > 0 ? std::span(present) : std::span<WorldRank>())
    recent.losses.add(
        {interval, interval, LossKind::kPeerWait, rank, kNoSite, kNoSite, lost / static_cast<double>(present.size())});
}

}  // namespace

void blame_peer_waits(RecentLosses& recent, const Statuses& statuses, Interval earliest, Interval last) {
  recent.peer_waits.sort();
  for (std::span<RankTime> due; !(due = recent.peer_waits.between(kFirstInterval, last)).empty();) {
    const std::span<RankTime> waits = recent.peer_waits.between(kFirstInterval, due.front().interval);
    blame_interval(recent, waits, statuses, std::max(waits.front().interval, earliest));
    recent.peer_waits.erase(waits);
  }
}

}  // namespace waitline
