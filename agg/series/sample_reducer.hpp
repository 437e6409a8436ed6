// Sums stack samples on their rank's owner, so that what aggregator 0 gets does not grow with the rate of sampling.
#pragma once

#include "agg/ledger.hpp"

namespace waitline {

class SampleReducer {
 public:
  explicit SampleReducer(std::uint32_t ranks);

  /// Takes the samples out of one step's observations.
  void take_from(std::vector<Observation>& observations);
  /// Adds an observation for each rank and interval. Its samples have all the time of those that were taken.
  void give_to(std::vector<Observation>& observations);
  [[nodiscard]] bool is_overdue() const;

 private:
  Grid grid_;
  std::size_t stacks_per_rank_;
  std::vector<Observation> held_;
  FlatMap<std::uint32_t> places_;  // of an observation or a sample in its list, plus 1
  int steps_ = 0;
};

}  // namespace waitline
