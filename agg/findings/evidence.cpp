#include "agg/findings/evidence.hpp"

#include "core/role.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMaxOrigins = 1024;
constexpr SiteId kTinyOrigin{1};
constexpr std::uint64_t kTinyBytes = 256;
/// A tiny message that takes longer than this has another problem than its size.
constexpr Duration kMostPerTinyMessage = 5us;

bool are_tiny(const Traffic& traffic) { return traffic.messages > 0 && traffic.bytes <= kTinyBytes * traffic.messages; }

}  // namespace

Evidence* EvidenceTable::of(SiteId origin, const SiteTable& sites) {
  if (const auto known = by_origin.find(origin); known != by_origin.end()) return &known->second;
  const Site* site = sites.find(origin);
  const bool is_call = site != nullptr && site->kind == SiteKind::kMpiCall;
  if (origin == kNoSite || (is_call && role_of(site->name) >= Role::kInit)) return nullptr;
  return by_origin.size() < kMaxOrigins ? &by_origin[origin] : nullptr;
}

void EvidenceTable::add(const Ledger& ledger, const SiteTable& sites) {
  for (const Cost& cost : ledger.costs) {
    Evidence* evidence = of(sites.origin_of(cost.path), sites);
    if (evidence == nullptr) continue;
    evidence->newest.cost += cost.direct + cost.indirect;
    evidence->parties.causing.add(rank_of(cost.location), cost.direct + cost.indirect);
    evidence->parties.paths.add(cost.path, cost.direct + cost.indirect);
  }
  for (const Effect& effect : ledger.effects) {
    Evidence* evidence = of(sites.origin_of(effect.path), sites);
    if (evidence == nullptr) continue;
    evidence->newest.waits += effect.waits;
    evidence->parties.add_wait(rank_of(effect.location), effect.site, effect.metric, effect.time);
  }
  add_wrong_order(ledger, sites);
  add_tiny_messages(ledger, sites);
}

void EvidenceTable::add_wrong_order(const Ledger& ledger, const SiteTable& sites) {
  constexpr Metric kMetric = Metric::kLateSenderWrongOrder;
  double all = 0;
  ledger.by_site.for_each(
      [&](std::uint64_t, const SiteTotals& totals) { all += nanoseconds(totals.metrics[kMetric]); });
  ledger.by_site.for_each([&](std::uint64_t site, const SiteTotals& totals) {
    const double time = nanoseconds(totals.metrics[kMetric]);
    Evidence* evidence = 100 * time > all ? of(SiteId{combine(site, raw(kMetric))}, sites) : nullptr;
    if (evidence == nullptr) return;
    evidence->reason = Reason::kWrongOrder;
    evidence->newest.cost += time;
    evidence->newest.waits += static_cast<double>(totals.calls);
    ledger.by_rank.for_each([&](std::uint64_t rank, const MetricTimes& times) {
      const double part = nanoseconds(times[kMetric]) * time / all;
      evidence->parties.add_wait(static_cast<WorldRank>(rank), SiteId{site}, kMetric, part);
      evidence->parties.causing.add(static_cast<WorldRank>(rank), part);
    });
  });
}

void EvidenceTable::add_tiny_messages(const Ledger& ledger, const SiteTable& sites) {
  ledger.by_site.for_each([&](std::uint64_t id, const SiteTotals& totals) {
    const double busy = nanoseconds(totals.time - totals.metrics.waiting());
    if (are_tiny(totals.sent)) {
      tiny_.messages += static_cast<double>(totals.sent.messages);
      tiny_.time_sending += busy;
      tiny_.parties.sites.add(SiteId{id}, static_cast<double>(totals.sent.messages));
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
    tiny_.parties.causing.add(edge.from, static_cast<double>(edge.traffic.messages));
    for (const WorldRank rank : {edge.from, edge.to})
      tiny_.parties.waiting.add(rank, static_cast<double>(edge.traffic.messages));
  }
}

void EvidenceTable::close(JobTime now, double fading) {
  if (const TinyMessages tiny = std::exchange(tiny_, {}); tiny.messages > 0) {
    Evidence& evidence = by_origin[kTinyOrigin];
    const double time =
        tiny.time_sending + tiny.time_completing * tiny.messages / (tiny.messages + tiny.other_messages);
    evidence.reason = Reason::kTinyMessages;
    evidence.newest.cost = std::clamp(time, 0.0, tiny.messages * nanoseconds(kMostPerTinyMessage));
    evidence.parties.add(tiny.parties);
  }
  for (auto& [origin, evidence] : by_origin) {
    evidence.newest.at = now;
    evidence.unclaimed += evidence.newest.cost;
    if (evidence.newest.cost > 0) evidence.recent.push_back(evidence.newest);
    while (!evidence.recent.empty() && evidence.recent.front().at <= now - kRecent) evidence.recent.pop_front();
    evidence.unclaimed = std::min(evidence.unclaimed, evidence.cost_since(JobTime::min(), 0ns));
    evidence.parties.fade(fading);
    evidence.newest = {};
    evidence.open_parties = {};
    evidence.open = evidence.open_recently = 0;
  }
  std::erase_if(by_origin, [](const auto& entry) { return entry.second.recent.empty(); });
}

}  // namespace waitline
