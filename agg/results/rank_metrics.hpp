// Each rank's time in each metric. A job has few of the metrics, and only those take memory.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/metric.hpp"

namespace waitline {

class RankMetrics {
 public:
  explicit RankMetrics(std::size_t ranks = 0) : ranks_(ranks) {}

  void add(std::size_t rank, const MetricTimes& times) {
    for (const MetricInfo& entry : kMetrics) {
      if (times[entry.metric] == 0ns) continue;
      auto column = std::ranges::find(columns_, entry.metric, &Column::metric);
      if (column == columns_.end()) column = columns_.insert(column, {entry.metric, std::vector<TimeSum>(ranks_)});
      column->by_rank.at(rank) += times[entry.metric];
    }
  }

  void scale(std::size_t rank, Metric metric, double factor) {
    const auto column = std::ranges::find(columns_, metric, &Column::metric);
    if (column != columns_.end()) column->by_rank.at(rank) *= factor;
  }

  /// It leaves the metrics alone that the job does not have.
  void give(std::size_t rank, MetricTimes& times) const {
    for (const Column& column : columns_) times[column.metric] = column.by_rank[rank];
  }

  [[nodiscard]] MetricTimes sum() const {
    MetricTimes times;
    for (const Column& column : columns_)
      times[column.metric] = std::reduce(column.by_rank.begin(), column.by_rank.end());
    return times;
  }

 private:
  struct Column {
    Metric metric;
    std::vector<TimeSum> by_rank;
  };

  std::size_t ranks_;
  std::vector<Column> columns_;
};

}  // namespace waitline
