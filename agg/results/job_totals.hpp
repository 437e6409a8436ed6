// The sum of all ledgers of one job.
#pragma once

#include <optional>
#include <vector>

#include "agg/ledger.hpp"
#include "agg/results/rank_metrics.hpp"

namespace waitline {

class JobTotals {
 public:
  explicit JobTotals(std::uint32_t ranks = 0) : JobTotals(ranks, RankGroups(ranks).count()) {}

  void add(const Ledger& ledger);
  /// After the last ledger, to take less memory.
  void close() { history_.pack(); }

  /// Fills in the numbers of a report, and notes on what they lack. A job that has ended is finished or aborted.
  void describe(JobReport& report, bool ended) const;
  /// For ranks that make no calls, of which no window has any time.
  void chart_spans(History& history) const;
  [[nodiscard]] bool all_ranks_seen() const { return ranks_seen_ == statuses_.size(); }
  [[nodiscard]] const Statuses& statuses() const { return statuses_; }
  [[nodiscard]] const History& history() const { return history_; }
  [[nodiscard]] const std::vector<Traffic>& matrix() const { return matrix_; }
  [[nodiscard]] bool lost_events() const;

 private:
  friend struct StateMap;

  JobTotals(std::uint32_t ranks, std::uint32_t groups)
      : by_rank_(ranks),
        statuses_(ranks),
        matrix_(std::size_t{groups} * groups),
        history_(groups, History::kFinestLevel) {}
  /// When a rank first uses a larger team, the new threads count as idle in all its time so far. So what is a mean over
  /// its threads shrinks. Returns whether that has happened, and then it has charted the idle time.
  bool follow_team_size(const Observation& observation);
  [[nodiscard]] std::optional<Efficiency> efficiency(std::vector<WorldRank>& left_out) const;

  RankMetrics by_rank_;
  Statuses statuses_;

  std::vector<Traffic> matrix_;
  History history_;
  std::size_t ranks_seen_ = 0;
  std::uint64_t analysed_ = 0;
  Traffic traffic_;
  Losses losses_;
};

}  // namespace waitline
