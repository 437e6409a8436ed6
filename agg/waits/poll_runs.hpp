// The polls that have found nothing since each of a rank's threads made another call.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/event.hpp"

namespace waitline {

struct EmptyPoll {
  JobTime enter{};
  JobTime exit{};
  SiteId site{};
  std::uint8_t thread = 0;
};

class PollRuns {
 public:
  using Run = std::vector<EmptyPoll>;

  void add(const EmptyPoll& poll) {
    const auto run = run_of(poll.thread);
    if (run == runs_.end()) {
      runs_.push_back({poll});
    } else if (run->size() < kLongestRun) {
      run->push_back(poll);
    }
  }

  /// Ends the thread's run.
  Run take(std::uint8_t thread) {
    const auto run = run_of(thread);
    if (run == runs_.end()) return {};
    Run taken = std::move(*run);
    runs_.erase(run);
    return taken;
  }

  [[nodiscard]] bool empty() const { return runs_.empty(); }

  [[nodiscard]] std::uint32_t size() const {
    std::size_t polls = 0;
    for (const Run& run : runs_) polls += run.size();
    return static_cast<std::uint32_t>(polls);
  }

  [[nodiscard]] Run all() const {
    Run polls;
    for (const Run& run : runs_) polls.insert(polls.end(), run.begin(), run.end());
    return polls;
  }

 private:
  static constexpr std::size_t kLongestRun = 1U << 14U;

  std::vector<Run>::iterator run_of(std::uint8_t thread) {
    return std::ranges::find(runs_, thread, [](const Run& run) { return run.front().thread; });
  }

  std::vector<Run> runs_;  // none is empty
};

}  // namespace waitline
