#include "agg/findings/recent_blame.hpp"

#include "core/role.hpp"

namespace waitline {
namespace {

constexpr std::uint64_t kTinyBytes = 256;
/// A tiny message that takes longer than this has another problem than its size.
constexpr Duration kMostPerTinyMessage = 5us;
constexpr Duration kLongestLump = 250ms;
constexpr Interval kMostTinyRows = 1U << 20U;

bool are_tiny(const Traffic& traffic) { return traffic.messages > 0 && traffic.bytes <= kTinyBytes * traffic.messages; }

bool is_start_or_end(SiteId path, const SiteTable& sites) {
  const Site* site = sites.find(path);
  return site != nullptr && site->kind == SiteKind::kMpiCall &&
         (site->name.starts_with("MPI_Init") || site->name == "MPI_Finalize");
}

}  // namespace

void RecentBlame::add(const Ledger& ledger, const SiteTable& sites, Interval earliest) {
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
    losses.add({placed.interval, blame.began, placed.path, blame.path, culprit, blame.time, blame.in_turn});
  }
  for (Effect effect : ledger.table.effects) {
    effect.site = sites.whole_call(effect.site);
    effects.add(place(effect));
  }
  for (const Stay& stay : ledger.table.work) work.add(place(stay));
  for (const Stay& stay : ledger.table.avoidable) {
    // Within one of mpi4py's calls, the order is not the user's to choose.
    if (sites.whole_call(stay.path) == stay.path) avoidable.add(place(stay));
  }
  add_tiny_messages(ledger, sites);
  for (const Sighting& sighting : ledger.sightings)
    add_own_losses(sighting, std::max(grid_.of(sighting.observed), earliest));
}

void RecentBlame::add_own_losses(const Sighting& sighting, Interval interval) {
  const auto add = [&](SiteId origin, Metric metric, SiteId site, Duration time) {
    // The time before a first parallel region comes at once.
    const double lost = nanoseconds(std::min(time, metric == Metric::kOmpIdle ? kLongestLump : time));
    if (lost <= 0) return;
    losses.add({interval, interval, origin, site, sighting.rank, lost});
    effects.add({interval, origin, site, kNoRank, sighting.rank, static_cast<float>(lost), 0, metric});
  };
  for (const auto& [metric, time, site, count, behind_locks] : sighting.own_losses) {
    if (metric == Metric::kWaitOmpBarrier) add(kBarrierOrigin, metric, site, (time - behind_locks) / sighting.threads);
    if (metric == Metric::kWaitOmpBarrier) add(kLockOrigin, metric, site, behind_locks / sighting.threads);
    if (metric == Metric::kWaitOmpLock) add(kLockOrigin, metric, site, time / sighting.threads);
    if (metric == Metric::kOmpIdle) add(kSerialOrigin, metric, site, time / sighting.threads);
    if (metric == Metric::kWorkersIdle) add(kStragglerOrigin, metric, site, time);
    if (metric == Metric::kWorkersUnfed) add(kFeederOrigin, metric, site, time);
    if (metric == Metric::kWaitGil) add(kGilOrigin, metric, site, time);
    if (metric == Metric::kWaitDistributed)
      peer_waits.add({interval, site, sighting.rank, static_cast<float>(time.count())});
    if (metric == Metric::kBlockedInIo) add(kIoOrigin, metric, site, time);
    if (metric == Metric::kOffCpu && sighting.is_crowded) add(kCrowdedOrigin, metric, site, time);
  }
}

void RecentBlame::add_tiny_messages(const Ledger& ledger, const SiteTable& sites) {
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

void RecentBlame::close(Interval first, Interval last, double least) {
  const TinyMessages tiny = std::exchange(tiny_, {});
  has_fresh_edges_ = false;
  const Interval intervals = std::max<Interval>(last - first, 0) / grid_.stride() + 1;
  const double busy =
      tiny.time_sending + tiny.time_completing * tiny.messages / (tiny.messages + tiny.other_messages + 1);
  const double each = std::min(busy, tiny.messages * nanoseconds(kMostPerTinyMessage)) / static_cast<double>(intervals);
  if (each > least && !tiny_senders_.empty()) {
    const SiteId site = tiny.sites.heaviest();
    const std::vector<WorldRank> senders = tiny_senders_.above(0.25);
    const std::vector<WorldRank> parties = tiny_parties_.above(0.1);
    const Interval step = grid_.stride() * (1 + intervals * std::ssize(parties) / kMostTinyRows);
    const double time = each * static_cast<double>(step) / static_cast<double>(grid_.stride());
    for (Interval interval = std::min(first, last); interval <= last; interval += step) {
      for (const WorldRank rank : senders)
        losses.add({interval, interval, kTinyOrigin, site, rank, time / static_cast<double>(senders.size())});
      for (const WorldRank rank : parties)
        effects.add({interval, kTinyOrigin, site, kNoRank, rank,
                     static_cast<float>(time) / static_cast<float>(parties.size())});
    }
  }
  losses.sort();
  effects.sort();
  work.sort();
  avoidable.sort();
}

}  // namespace waitline
