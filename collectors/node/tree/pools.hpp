// Compares the workers of each pool at one moment, and says what keeps some of them from working.
#pragma once

#include <set>
#include <span>

#include "collectors/node/tree/thread_watch.hpp"
#include "core/metric.hpp"

namespace waitline {

struct PoolState {
  std::uint32_t workers = 0;  // of the largest pool that is at work
  std::uint32_t busy = 0;
  Metric loss = Metric::kWorkersIdle;
  double share = 0;                        // of the time that could be used; cores that do not exist are no loss
  std::vector<const ThreadSight*> causes;  // of that loss
  bool is_fed_again = false;               // the pool is in steady use, so its last wait for tasks was a loss
};

class Pools {
 public:
  /// A pool that has had no task for so long is not in use.
  static constexpr Duration kLongestWait = 10s;

  PoolState judge(std::span<const ThreadSight* const> threads, const ThreadSight& main, double cores, NodeTime now);
  void forget() { pools_.clear(); }

 private:
  struct Pool {
    std::vector<const ThreadSight*> members;  // in this look
    std::set<pid_t> ids;
    NodeTime busy_since{};
    NodeTime last_busy{};
    std::uint32_t workers = 0;  // the most that have taken part since then; some pools end their idle ones
    std::uint32_t busy = 0;
    std::uint32_t feedings = 0;
    bool was_unfed = false;
  };

  void follow(std::span<const ThreadSight* const> threads, NodeTime now);

  std::map<std::uint64_t, Pool> pools_;
};

}  // namespace waitline
