// The waits of a Sendrecv's or a Waitall's sends, and those for progress. Findings follow them as any other wait.
// Scalasca takes them for time in the call, and so do the delay costs and the critical path, which stay comparable with
// its own.
#pragma once

#include <algorithm>
#include <span>

#include "agg/blame/timeline.hpp"

namespace waitline {

constexpr bool is_send_wait(Metric metric) {
  return metric == Metric::kWaitSendrecv || metric == Metric::kWaitWaitallSend || metric == Metric::kWaitProgress;
}

/// One location's, in one window.
class SendWaits {
 public:
  struct Entry {
    JobTime begin{};
    JobTime end{};
    Timeline::PathNumber call = 0;
    Duration sum{};  // up to its end
  };

  /// In order.
  void add(const Wait& wait, Timeline::PathNumber call) {
    entries_.push_back({wait.begin, wait.end(), call, wait.length + (entries_.empty() ? 0ns : entries_.back().sum)});
  }

  [[nodiscard]] std::span<const Entry> overlapping(JobTime from, JobTime to) const {
    const auto first = std::ranges::upper_bound(entries_, from, {}, &Entry::end);
    return {first, std::ranges::lower_bound(first, entries_.end(), to, {}, &Entry::begin)};
  }

  static Duration sum_of(std::span<const Entry> run) {
    return run.empty() ? 0ns : run.back().sum - run.front().sum + (run.front().end - run.front().begin);
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace waitline
