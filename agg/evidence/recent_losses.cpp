#include "agg/evidence/recent_losses.hpp"

#include "core/role.hpp"

namespace waitline {
namespace {

/// Up to this size, a message takes about as long as an empty one.
constexpr std::uint64_t kTinyBytes = 256;
/// A tiny message that takes longer than this has another problem than its size.
constexpr Duration kMostPerTinyMessage = 5us;
/// The time before a team grows is reported all at once, and must not count as that of one interval.
constexpr Duration kLongestIdleReport = 250ms;
/// Beyond it, several intervals share a row, so that a replay of a long and large job stays small.
constexpr Interval kMostTinyRows = 1U << 20U;

bool are_tiny(const Traffic& traffic) { return traffic.messages > 0 && traffic.bytes <= kTinyBytes * traffic.messages; }

bool is_start_or_end(SiteId path, const SiteTable& sites) {
  const Site* site = sites.find(path);
  return site != nullptr && site->kind == SiteKind::kMpiCall &&
         (site->name.starts_with("MPI_Init") || site->name == "MPI_Finalize");
}

}  // namespace

void RecentLosses::add(const Ledger& ledger, const SiteTable& sites, Interval earliest) {
  const auto place = [&](auto row) {
    row.interval = std::max(row.interval & -grid_.stride(), earliest);
    row.path = sites.origin_of(row.path);
    return row;
  };
  for (const Blame& blame : ledger.table.blame) {
    if (is_start_or_end(blame.path, sites)) continue;
    const Blame placed = place(blame);
    // Where events are missing, the culprit may only seem to have taken long.
    const WorldRank culprit = blame.path == kNoSite ? kNoRank : rank_of(blame.culprit);
    losses.add({placed.interval, blame.began, LossKind::kMpiWait, culprit, placed.path, blame.path, blame.time,
                blame.in_turn});
  }
  for (const Effect& effect : ledger.table.effects) {
    const Effect placed = place(effect);
    waits.add({placed.interval, placed.path, sites.whole_call(effect.site), effect.culprit, effect.waiter, effect.time,
               effect.waits, effect.metric});
  }
  for (const RankTime& row : ledger.table.work) work.add(place(row));
  for (const RankTime& row : ledger.table.avoidable) {
    // Within one of mpi4py's calls, the order is not the user's to choose.
    if (sites.whole_call(row.path) == row.path) avoidable.add(place(row));
  }
  add_tiny_messages(ledger, sites);
  for (const Observation& observation : ledger.observations) {
    add_own_losses(observation, std::max(grid_.of(observation.observed), earliest));
    add_holdups(observation, std::max(grid_.of(observation.observed), earliest));
  }
}

void RecentLosses::add_holdups(const Observation& observation, Interval interval) {
  const auto in_float = [](Duration time) { return static_cast<float>(time.count()); };
  for (const Holdup& holdup : observation.holdups) {
    holdups.add({interval, observation.rank, holdup});
    losses.add({.interval = interval,
                .began = grid_.of(Grid::start(interval) - std::max(holdup.lost, holdup.if_removed)),
                .kind = holdup.kind,
                .culprit = observation.rank,
                .path = holdup.site,
                .time = nanoseconds(holdup.lost),
                .if_spread = in_float(holdup.if_spread),
                .if_removed = in_float(holdup.if_removed)});
    waits.add({interval, kNoSite, holdup.site, kNoRank, observation.rank, in_float(holdup.lost), 0,
               metric_of(holdup.kind), holdup.kind});
  }
}

void RecentLosses::add_own_losses(const Observation& observation, Interval interval) {
  // Tiny calls on files are a loss of their own, and must not count twice.
  Duration small_io{};
  for (const Holdup& holdup : observation.holdups) small_io += holdup.kind == LossKind::kSmallIo ? holdup.lost : 0ns;
  const auto beyond_small_io = [&](Duration time) {
    return time - std::exchange(small_io, std::max(small_io - time, 0ns));
  };
  for (const OwnLoss& loss : observation.own_losses) {
    const auto add = [&](LossKind kind, Duration time) {
      if (time <= 0ns) return;
      losses.add({interval, interval, kind, observation.rank, kNoSite, loss.site, nanoseconds(time)});
      waits.add({interval, kNoSite, loss.site, kNoRank, observation.rank, static_cast<float>(nanoseconds(time)), 0,
                 loss.metric, kind});
    };
    switch (loss.metric) {
      case Metric::kWaitOmpBarrier:
        add(LossKind::kOmpBarrier, (loss.time - loss.behind_locks) / observation.threads);
        add(LossKind::kOmpLock, loss.behind_locks / observation.threads);
        break;
      case Metric::kWaitOmpLock:
        add(LossKind::kOmpLock, loss.time / observation.threads);
        break;
      case Metric::kOmpIdle:
        if (std::ranges::count(observation.holdups, LossKind::kSerialStart, &Holdup::kind) == 0)
          add(LossKind::kSerialCode, std::min(loss.time / observation.threads, kLongestIdleReport));
        break;
      case Metric::kBlockedInIo:
        add(LossKind::kIo, beyond_small_io(loss.time));
        break;
      case Metric::kInFileCalls:
        add(LossKind::kFileCalls, beyond_small_io(loss.time));
        break;
      case Metric::kInMpiFile:
        add(LossKind::kFileCalls, loss.time);
        break;
      case Metric::kOffCpu:
        if (observation.is_crowded) add(LossKind::kCrowdedCores, loss.time);
        break;
      case Metric::kWaitDistributed:
      case Metric::kWaitNccl:
      case Metric::kAheadOfGpu:
        peer_waits.add(
            {{interval, loss.site, observation.rank, static_cast<float>(loss.time.count())}, loss.group, loss.metric});
        break;
      default:
        break;
    }
  }
}

void RecentLosses::add_tiny_messages(const Ledger& ledger, const SiteTable& sites) {
  ledger.by_site.for_each([&](std::uint64_t id, const SiteTotals& totals) {
    const double busy = nanoseconds(totals.time - totals.metrics.waiting());
    if (are_tiny(totals.sent)) {
      tiny_.messages += static_cast<double>(totals.sent.messages);
      tiny_.time_sending += busy;
      tiny_.sites.add(SiteId{id}, static_cast<double>(totals.sent.messages));
    } else if (totals.sent.messages > 0) {
      tiny_.other_messages += static_cast<double>(totals.sent.messages);
    } else if (const Site* site = sites.find(SiteId{id}); site != nullptr && site->kind == SiteKind::kMpiCall) {
      if (waits_for_sender(role_of(site->name)) || site->name == "MPI_Irecv") tiny_.time_completing += busy;
    }
  });
  // Only where they may matter, since a large job has many edges.
  if (tiny_.messages == 0) return;
  tiny_.has_met_edges |= !ledger.edges.empty();
  for (const Edge& edge : ledger.edges) {
    if (!are_tiny(edge.traffic)) continue;
    if (!std::exchange(has_fresh_edges_, true)) {
      tiny_senders_ = {};
      tiny_parties_ = {};
    }
    tiny_senders_.add(edge.from, static_cast<double>(edge.traffic.messages));
    for (const WorldRank rank : {edge.from, edge.to})
      tiny_parties_.add(rank, static_cast<double>(edge.traffic.messages));
  }
}

void RecentLosses::close(Interval first, Interval last, double least) {
  // The first tiny messages wait for the edges that say who sends them.
  const bool awaits_edges = tiny_.messages > 0 && !tiny_.has_met_edges && tiny_senders_.empty();
  const TinyMessages tiny = awaits_edges ? TinyMessages{} : std::exchange(tiny_, {});
  has_fresh_edges_ = false;
  const Interval intervals = std::max<Interval>(last - first, 0) / grid_.stride() + 1;
  const double busy =
      tiny.time_sending + tiny.time_completing * tiny.messages / (tiny.messages + tiny.other_messages + 1);
  const double each = std::min(busy, tiny.messages * nanoseconds(kMostPerTinyMessage)) / static_cast<double>(intervals);
  if (each > least && !tiny_senders_.empty()) {
    const SiteId site = tiny.sites.heaviest();
    const std::vector<WorldRank> senders = tiny_senders_.main();
    const std::vector<WorldRank> parties = tiny_parties_.notable();
    const Interval step = grid_.stride() * (1 + intervals * std::ssize(parties) / kMostTinyRows);
    const double time = each * static_cast<double>(step) / static_cast<double>(grid_.stride());
    for (Interval interval = std::min(first, last); interval <= last; interval += step) {
      for (const WorldRank rank : senders)
        losses.add({interval, interval, LossKind::kTinyMessages, rank, kNoSite, site,
                    time / static_cast<double>(senders.size())});
      for (const WorldRank rank : parties)
        waits.add({.interval = interval,
                   .site = site,
                   .waiter = rank,
                   .time = static_cast<float>(time) / static_cast<float>(parties.size()),
                   .kind = LossKind::kTinyMessages});
    }
  }
  losses.sort();
  waits.sort();
  work.sort();
  avoidable.sort();
  holdups.sort();
}

}  // namespace waitline
