// Every gauge of a job over its whole run. The latest readings stay as they are, and older ones are summed up, so the
// size does not depend on the job's length.
#pragma once

#include <map>

#include "agg/ledger.hpp"

namespace waitline {

/// A series keeps at most so many points, and about as many as a chart has pixels by default.
inline constexpr std::size_t kMostPoints = 600;
void add_reading(Series& series, Series::Point reading, GaugeInfo::Summary summary, std::size_t most = kMostPoints);

class JobGauges {
 public:
  explicit JobGauges(std::uint32_t ranks = 0) : ranks_(ranks) {}

  void add(const Observation& observation);
  [[nodiscard]] const std::map<WorldRank, RankGauges>& by_rank() const { return by_rank_; }

 private:
  friend struct StateMap;

  std::uint32_t ranks_;
  std::map<WorldRank, RankGauges> by_rank_;
};

}  // namespace waitline
