// What one aggregator has found out about one job since its last step. Ledgers add up, in any order.
#pragma once

#include <cstdint>
#include <vector>

#include "core/flat_map.hpp"
#include "core/rank_status.hpp"
#include "core/report.hpp"

namespace waitline {

/// The messages that one rank sent to another.
struct Edge {
  WorldRank from{};
  WorldRank to{};
  Traffic traffic;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(from, to, traffic);
  }
};

struct RankLoad {
  WorldRank rank{};
  std::uint64_t events = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(rank, events);
  }
};

struct Ledger {
  FlatMap<MetricTimes> by_rank;
  FlatMap<SiteTotals> by_site;
  FlatMap<RankStatus> statuses;
  std::vector<Edge> edges;
  std::vector<RankLoad> loads;
  std::uint64_t analysed = 0;
  std::uint64_t sends = 0;
  std::uint64_t crossing_sends = 0;  // to a rank that has another owner
  Traffic matched;
  Losses losses;

  /// A time of zero or less books nothing.
  void book(Metric metric, WorldRank rank, SiteId site, Duration time) {
    if (time <= 0ns) return;
    by_rank[raw(rank)][metric] += time;
    by_site[raw(site)].metrics[metric] += time;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(by_rank, by_site, statuses, edges, loads, analysed, sends, crossing_sends, matched, losses);
  }
};

}  // namespace waitline
