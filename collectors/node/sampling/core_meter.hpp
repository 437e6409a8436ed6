// Times a yardstick, a few microseconds of fixed work, on the cores that ranks run on. That tells a slower core from
// more work. It has a thread of its own, since moving to a busy core can take a time slice.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "core/time.hpp"

namespace waitline {

class CoreMeter {
 public:
  struct Timing {
    Duration took{};
    NodeTime at{};
  };

  /// Returns the core's latest timing, and asks for the next. There is none for a core that this process may not use.
  std::optional<Timing> ask(int cpu);
  /// Call it after a series of ask().
  void start_round();

 private:
  struct Core {
    bool is_wanted = false;
    NodeTime visited{};
    std::optional<Timing> latest;
  };

  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::map<int, Core> cores_;
  bool is_round_due_ = false;
  NodeTime next_round_{};
  std::jthread thread_;
};

}  // namespace waitline
