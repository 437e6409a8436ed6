// What is known of the last few seconds of a job's lost time. Times are nanoseconds.
#pragma once

#include <span>

#include "agg/evidence/rank_profiles.hpp"
#include "agg/site_table.hpp"

namespace waitline {

/// Lost time of one kind, with one culprit. It belongs to at most one finding.
struct Loss {
  Interval interval = 0;
  Interval began = 0;
  LossKind kind = LossKind::kMpiWait;
  WorldRank culprit = kNoRank;  // none where nothing explains it
  SiteId origin = kNoSite;      // where the culprit was, if others waited for it in MPI
  SiteId path = kNoSite;        // the culprit's call path, or the barrier, lock or call at which the time was lost
  double time = 0;
  double serialised = 0;  // the part in which the culprit took no longer than usual, but its waiter had yet to begin
  bool is_open = false;   // an estimate for waits that have not ended
  std::uint32_t finding = 0;
  float if_spread = 0;  // a holdup brings its savings along
  float if_removed = 0;

  [[nodiscard]] bool is_mpi_wait() const { return kind == LossKind::kMpiWait; }
  [[nodiscard]] bool blames_a_rank_in_mpi() const { return is_mpi_wait() && culprit != kNoRank; }
};

/// The other side of the losses: the time that one rank waited at one site, because of one kind and origin of loss.
struct WaitState {
  Interval interval = 0;
  SiteId origin = kNoSite;
  SiteId site = kNoSite;
  WorldRank culprit = kNoRank;  // only if it is one of the few that matter most
  WorldRank waiter{};
  float time = 0;
  float count = 0;
  Metric metric{};
  LossKind kind = LossKind::kMpiWait;

  [[nodiscard]] bool is_mpi_wait() const { return kind == LossKind::kMpiWait; }
};

struct HoldupRow {
  Interval interval = 0;
  WorldRank rank{};
  Holdup holdup;
};

struct Evidence {
  std::uint32_t ranks = 0;
  std::span<const Loss> losses;  // these four are in the order of their intervals
  std::span<const WaitState> waits;
  std::span<const RankTime> work;  // by origin
  std::span<const RankTime> avoidable;
  const RankProfiles& profiles;
  const SiteTable& sites;
  double least_loss = 0;   // that is worth a finding
  Duration clock_error{};  // by which each wait may be too long
  std::span<const HoldupRow> holdups;
};

}  // namespace waitline
