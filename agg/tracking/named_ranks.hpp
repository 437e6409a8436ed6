// For how much of a finding's lost time each rank was named. A cause may move to other ranks, and one diagnosis may
// err.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "agg/tracking/thresholds.hpp"
#include "core/ids.hpp"

namespace waitline {

class NamedRanks {
 public:
  /// The ranks are sorted.
  void add(std::span<const WorldRank> ranks, double time) {
    if (!ranks.empty()) times_.resize(std::max<std::size_t>(times_.size(), raw(ranks.back()) + 1));
    for (const WorldRank rank : ranks) times_[raw(rank)] += static_cast<float>(time);
  }

  void add(const NamedRanks& other) {
    times_.resize(std::max(times_.size(), other.times_.size()));
    for (std::size_t rank = 0; rank < other.times_.size(); ++rank) times_[rank] += other.times_[rank];
  }

  [[nodiscard]] bool empty() const { return times_.empty(); }

  [[nodiscard]] std::vector<WorldRank> often_named() const {
    std::vector<WorldRank> ranks;
    const double least = empty() ? 0 : kOftenNamed * std::ranges::max(times_);
    for (std::uint32_t rank = 0; rank < times_.size(); ++rank) {
      if (times_[rank] > least) ranks.push_back(WorldRank{rank});
    }
    return ranks;
  }

 private:
  std::vector<float> times_;
};

}  // namespace waitline
