#include "agg/evidence/peer_waits.hpp"

namespace waitline {
namespace {

/// Samples measure a wait only roughly. So a rank also counts as waited for if its wait lies within this share of
/// the way from the shortest to the longest.
constexpr double kNearlyLeast = 0.25;

using PeerWait = RecentLosses::PeerWait;

std::vector<WorldRank> members_of(std::uint64_t group, JobTime time, const Statuses& statuses, const OpenCalls& calls) {
  std::vector<WorldRank> members;
  for (std::uint32_t rank = 0; rank < statuses.size(); ++rank) {
    if (!statuses[rank] || statuses[rank]->from > time || statuses[rank]->until <= time) continue;
    const Activity* activity = calls.activity(WorldRank{rank}, time);
    if (group == 0 || (activity != nullptr && std::ranges::count(activity->positions, group, &Position::comm) > 0))
      members.push_back(WorldRank{rank});
  }
  return members;
}

/// Of all groups in one interval, since a rank that waits in another group is not late by itself.
struct PeerTimes {
  Weights<WorldRank> waited;
  Weights<WorldRank> not_late;  // it has waited, or was ahead of its GPU
};

void blame_group(RecentLosses& recent, std::span<const PeerWait> waits, const PeerTimes& times,
                 std::vector<WorldRank> present, Interval interval) {
  if (present.empty()) return;
  const auto time_of = [&](WorldRank rank) { return times.not_late.of(rank); };
  const double least = time_of(std::ranges::min(present, {}, time_of));
  const double most = time_of(std::ranges::max(present, {}, time_of));
  double lost = 0;
  for (const PeerWait& wait : waits) {
    const double extra =
        wait.time * std::min((time_of(wait.rank) - least) / std::max(times.waited.of(wait.rank), 1.0), 1.0);
    if (extra <= 0) continue;
    lost += extra;
    recent.waits.add({.interval = interval,
                      .site = wait.path,
                      .waiter = wait.rank,
                      .time = static_cast<float>(extra),
                      .metric = wait.metric,
                      .kind = LossKind::kPeerWait});
  }
  std::erase_if(present, [&](WorldRank rank) { return time_of(rank) > least + kNearlyLeast * (most - least); });
  for (const WorldRank rank : lost > 0 ? std::span(present) : std::span<WorldRank>())
    recent.losses.add(
        {interval, interval, LossKind::kPeerWait, rank, kNoSite, kNoSite, lost / static_cast<double>(present.size())});
}

}  // namespace

void blame_peer_waits(RecentLosses& recent, const Statuses& statuses, const OpenCalls& calls, Interval earliest,
                      Interval last) {
  recent.peer_waits.sort();
  for (std::span<PeerWait> due; !(due = recent.peer_waits.between(kFirstInterval, last)).empty();) {
    const Interval interval = due.front().interval;
    const std::span<PeerWait> waits = recent.peer_waits.between(kFirstInterval, interval);
    PeerTimes times;
    std::map<std::uint64_t, std::vector<PeerWait>> groups;
    for (const PeerWait& wait : waits) {
      times.not_late.add(wait.rank, wait.time);
      if (wait.metric == Metric::kAheadOfGpu) continue;
      times.waited.add(wait.rank, wait.time);
      groups[wait.group].push_back(wait);
    }
    for (const auto& [group, own] : groups)
      blame_group(recent, own, times, members_of(group, Grid::start(interval), statuses, calls),
                  std::max(interval, earliest));
    recent.peer_waits.erase(waits);
  }
}

}  // namespace waitline
