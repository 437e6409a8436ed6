// Each rank's time in each metric. A job has few of the metrics, and only those take memory.
#pragma once

#include <vector>

#include "core/metric.hpp"

namespace waitline {

class RankMetrics {
 public:
  explicit RankMetrics(std::size_t ranks = 0) : ranks_(ranks) {}

  void add(std::size_t rank, const MetricTimes& times) {
    for (std::size_t metric = 0; metric < columns_.size(); ++metric) {
      if (times.times.at(metric) == 0ns) continue;
      columns_.at(metric).resize(ranks_);
      columns_.at(metric).at(rank) += times.times.at(metric);
    }
  }

  [[nodiscard]] MetricTimes of(std::size_t rank) const {
    MetricTimes times;
    for (std::size_t metric = 0; metric < columns_.size(); ++metric)
      times.times.at(metric) = columns_.at(metric).empty() ? TimeSum{} : columns_.at(metric)[rank];
    return times;
  }

 private:
  std::size_t ranks_;
  std::array<std::vector<TimeSum>, kMetrics.size()> columns_;
};

}  // namespace waitline
