// Estimates how a node's clock relates to aggregator 0's, from pings. The fastest round trip says the most.
#pragma once

#include <optional>

#include "core/time.hpp"

namespace waitline {

class ClockSync {
 public:
  void add(NodeTime sent, JobTime answered, NodeTime received);

  /// The other calls need this to be true.
  [[nodiscard]] bool ready() const;
  [[nodiscard]] JobTime to_job_time(NodeTime time) const;
  /// to_job_time() is off by at most this, if the clocks' rates differ from the estimate by at most 50 in a million.
  [[nodiscard]] Duration uncertainty(NodeTime now) const { return error_of(best_, now); }

 private:
  struct Sample {
    NodeTime at{};
    Duration offset{};
    Duration error{};
  };

  static Duration error_of(const Sample& sample, NodeTime now);

  std::size_t samples_ = 0;
  Sample best_;
  std::optional<Sample> anchor_;  // an earlier best sample, to measure the drift from
  double drift_ = 0;
};

}  // namespace waitline
