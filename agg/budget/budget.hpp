// Keeps the cost of analysing a job's calls within a share of its CPU time, by pauses between analysed stretches.
#pragma once

#include "core/pause.hpp"

namespace waitline {

class Budget {
 public:
  /// Call it in each step. Both are shares of the job's CPU time, and a share of 0 is no limit.
  void follow(double share, double cost, JobTime now);

  /// The latest. It may be over, or yet to begin.
  [[nodiscard]] const Pause& pause() const { return pause_; }
  /// Whether a pause may have to follow the present stretch.
  [[nodiscard]] bool is_exceeded() const { return is_exceeded_; }

 private:
  Pause pause_;
  JobTime followed_{};
  JobTime exceeded_since_{};
  double credit_ = 0;  // seconds of the job's CPU time that are left to spend
  bool is_exceeded_ = false;
};

}  // namespace waitline
