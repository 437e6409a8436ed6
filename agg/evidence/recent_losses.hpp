// The sum of the ledgers' blame tables, for as long as findings need it.
#pragma once

#include "agg/evidence/evidence.hpp"
#include "agg/evidence/weights.hpp"

namespace waitline {

/// Rows in the order of their intervals.
template <class Row>
class Rows {
 public:
  void add(const Row& row) { rows_.push_back(row); }
  /// Call it between adding and reading.
  void sort() {
    const auto added = rows_.begin() + static_cast<std::ptrdiff_t>(std::exchange(sorted_, rows_.size()));
    std::ranges::stable_sort(added, rows_.end(), {}, &Row::interval);
    if (added != rows_.end())
      std::ranges::inplace_merge(std::ranges::upper_bound(rows_.begin(), added, added->interval, {}, &Row::interval),
                                 added, rows_.end(), {}, &Row::interval);
  }

  [[nodiscard]] std::span<Row> between(Interval first, Interval last) {
    const auto from = std::ranges::lower_bound(rows_, first, {}, &Row::interval);
    return {from, std::ranges::upper_bound(from, rows_.end(), last, {}, &Row::interval)};
  }

  void erase(std::span<Row> rows) {
    const auto from = rows_.begin() + (rows.data() - rows_.data());
    rows_.erase(from, from + static_cast<std::ptrdiff_t>(rows.size()));
    sorted_ -= rows.size();
  }

  [[nodiscard]] std::size_t size() const { return rows_.size(); }

 private:
  std::vector<Row> rows_;
  std::size_t sorted_ = 0;
};

/// Before any job, and yet safe to compute with.
inline constexpr Interval kFirstInterval = -(Interval{1} << 34U);
inline constexpr Interval kLastInterval = std::numeric_limits<Interval>::max();

class RecentLosses {
 public:
  explicit RecentLosses(std::uint32_t ranks) : grid_(ranks) {}

  /// Rows from before `earliest` count there.
  void add(const Ledger& ledger, const SiteTable& sites, Interval earliest);
  /// Call it after a window. Tiny messages have no time of their own, and are shared out over these intervals if they
  /// cost `least` in each.
  void close(Interval first, Interval last, double least);

  Rows<Loss> losses;
  Rows<WaitState> waits;
  Rows<RankTime> work;
  Rows<RankTime> avoidable;
  Rows<HoldupRow> holdups;

  /// Of a rank of PyTorch or NCCL, until it is compared with the others'.
  struct PeerWait : RankTime {
    std::uint64_t group = 0;
    Metric metric{};
  };
  Rows<PeerWait> peer_waits;

 private:
  struct TinyMessages {
    double messages = 0;
    double other_messages = 0;
    double time_sending = 0;
    double time_completing = 0;
    Weights<SiteId> sites;
    bool has_met_edges = false;
  };

  void add_tiny_messages(const Ledger& ledger, const SiteTable& sites);
  /// A rank's time is the mean over its threads.
  void add_own_losses(const Observation& observation, Interval interval);
  void add_holdups(const Observation& observation, Interval interval);

  Grid grid_;
  TinyMessages tiny_;
  Weights<WorldRank> tiny_senders_;  // edges come less often than windows, so these two outlast one
  Weights<WorldRank> tiny_parties_;
  bool has_fresh_edges_ = false;
};

}  // namespace waitline
