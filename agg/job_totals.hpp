// The sum of all ledgers of one job.
#pragma once

#include <optional>
#include <vector>

#include "agg/ledger.hpp"

namespace waitline {

class JobTotals {
 public:
  explicit JobTotals(std::uint32_t ranks) : by_rank_(ranks), statuses_(ranks) {}

  void add(const Ledger& ledger);
  void define(const std::vector<Site>& sites);

  /// Fills in the numbers of a report, and notes on what they lack. A job that has ended is finished or aborted.
  void describe(JobReport& report, bool ended) const;
  [[nodiscard]] bool all_ranks_seen() const { return ranks_seen_ == statuses_.size(); }

 private:
  [[nodiscard]] std::optional<Efficiency> efficiency(std::vector<WorldRank>& left_out) const;

  std::vector<MetricTimes> by_rank_;
  std::vector<std::optional<RankStatus>> statuses_;
  std::map<SiteId, SiteReport> sites_;
  std::size_t ranks_seen_ = 0;
  std::uint64_t analysed_ = 0;
  Traffic traffic_;
  Losses losses_;
};

}  // namespace waitline
