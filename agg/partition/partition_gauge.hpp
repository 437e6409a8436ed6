// Measures how well a job's plan did in the last second.
#pragma once

#include <algorithm>
#include <deque>
#include <numeric>
#include <vector>

#include "agg/ledger.hpp"

namespace waitline {

class PartitionGauge {
 public:
  explicit PartitionGauge(std::uint32_t aggregators) : aggregators_(aggregators) {}

  void add(AggregatorRank from, const Ledger& ledger, JobTime now) {
    while (!steps_.empty() && steps_.front().time <= now - 1s) steps_.pop_front();
    if (steps_.empty() || steps_.back().time != now) steps_.push_back({now, std::vector<std::uint64_t>(aggregators_)});
    steps_.back().events[raw(from)] += ledger.analysed;
    steps_.back().sends += ledger.sends;
    steps_.back().crossing_sends += ledger.crossing_sends;
  }

  /// By aggregator.
  [[nodiscard]] std::vector<std::uint64_t> events() const {
    std::vector<std::uint64_t> sums(aggregators_);
    for (const Step& step : steps_) std::ranges::transform(sums, step.events, sums.begin(), std::plus{});
    return sums;
  }

  void describe(PartitionReport& report) const {
    std::uint64_t sends = 0;
    std::uint64_t crossing_sends = 0;
    for (const Step& step : steps_) {
      sends += step.sends;
      crossing_sends += step.crossing_sends;
    }
    const std::vector<std::uint64_t> by_aggregator = events();
    const std::uint64_t all = std::reduce(by_aggregator.begin(), by_aggregator.end());
    report.cross_share = ratio(crossing_sends, sends);
    report.balance = all == 0 ? 1 : ratio(std::ranges::max(by_aggregator) * aggregators_, all);
  }

 private:
  struct Step {
    JobTime time;
    std::vector<std::uint64_t> events;
    std::uint64_t sends = 0;
    std::uint64_t crossing_sends = 0;
  };

  std::uint32_t aggregators_;
  std::deque<Step> steps_;
};

}  // namespace waitline
