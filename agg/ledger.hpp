// What one aggregator has found out about one job since its last step. Ledgers add up, in any order.
#pragma once

#include <cstdint>
#include <vector>

#include "agg/blame_table.hpp"
#include "agg/excerpt.hpp"
#include "agg/history.hpp"
#include "core/activity.hpp"
#include "core/containers/dense_map.hpp"
#include "core/containers/plain_vector.hpp"
#include "core/holdup.hpp"
#include "core/kernel.hpp"
#include "core/location.hpp"
#include "core/observation.hpp"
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

/// A wait, with the call that ended it.
struct Wait {
  JobTime begin{};
  Duration length{};
  JobTime culprit_entered{};
  Location culprit{};  // a half does not name its thread, so this is its rank's main one
  Metric metric{};

  [[nodiscard]] JobTime end() const { return begin + length; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(begin, length, culprit_entered, culprit, metric);
  }
};

/// The part of a call after all its peers had begun their halves, where that is too long for its messages.
struct SlowTransfer {
  JobTime ready{};
  JobTime exit{};
  Duration needed{};  // for its messages, at most
  SiteId site{};
  WorldRank waiter{};
  WorldRank peer{};  // a call has an entry for each

  template <class Archive>
  void serialize(Archive& archive) {
    archive(ready, exit, needed, site, waiter, peer);
  }
};

/// A location's part in a collective that synchronises all its members.
struct Meeting {
  static constexpr std::uint64_t kAllRanks = 0;

  JobTime begin{};
  std::uint64_t comm = kAllRanks;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(begin, comm);
  }
};

/// The site of the time between two calls or regions.
struct Stretch {
  SiteId from{};
  SiteId to{};

  [[nodiscard]] SiteId id() const { return SiteId{combine(raw(from), raw(to))}; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(from, to);
  }
};

/// What a collector saw of a rank from outside.
struct Observation {
  WorldRank rank{};
  JobTime observed{};
  std::vector<Sample> samples;
  std::optional<Activity> activity;
  std::vector<KernelUpdate> kernel;
  std::vector<OwnLoss> own_losses;
  std::uint32_t threads = 1;
  bool is_crowded = false;
  std::vector<Gauge> gauges;
  std::vector<Holdup> holdups;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(rank, observed, samples, activity, kernel, own_losses, threads, is_crowded, gauges, holdups);
  }
};

struct Ledger {
  DenseMap<MetricTimes> by_rank;
  DenseMap<SiteTotals> by_site;
  DenseMap<RankStatus> statuses;
  std::vector<Edge> edges;
  std::vector<RankLoad> loads;
  std::uint64_t analysed = 0;
  std::uint64_t sends = 0;
  std::uint64_t crossing_sends = 0;  // to a rank that has another owner
  Traffic matched;
  Losses losses;
  std::vector<Stretch> stretches;
  BlameTable table;
  ExcerptPieces excerpts;
  std::vector<Observation> observations;
  History history;
  std::uint64_t blame_bytes = 0;  // how much more the next window will need

  /// A time of zero or less books nothing.
  void book(Metric metric, WorldRank rank, SiteId site, TimeSum time) {
    if (time <= 0ns) return;
    by_rank[raw(rank)][metric] += time;
    by_site[raw(site)].metrics[metric] += time;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(by_rank, by_site, statuses, edges, loads, analysed, sends, crossing_sends, matched, losses, stretches,
            table, excerpts, observations, history, blame_bytes);
  }
};

}  // namespace waitline
