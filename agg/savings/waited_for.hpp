// When others waited while a rank worked. The same code may run in a balanced part of a step, where there is nothing to
// cut.
#pragma once

#include "agg/savings/playback.hpp"

namespace waitline {

class WaitedFor {
 public:
  WaitedFor(const Playback& playback, std::span<const std::uint32_t> witnesses);

  /// For each step of a rank, how many witnesses waited on average between the collectives before and after it.
  [[nodiscard]] std::vector<float> during_steps_of(std::uint32_t rank) const;

 private:
  struct Point {
    JobTime time{};
    int waiting = 0;  // from then on
    double sum = 0;   // until then
  };

  [[nodiscard]] double until(JobTime time) const;

  const Playback& playback_;
  std::vector<Point> points_;
};

}  // namespace waitline
