// Names the other programs that keep a job's threads from their CPUs.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "collectors/node/crowding.hpp"
#include "core/time.hpp"

namespace waitline {

class Neighbours {
 public:
  /// Those that have been busy on these CPUs since the last call, as in "stress, python3". A service names only
  /// the user's own, since the system may hide the others from them.
  std::string busiest(const CpuSet& cpus, uid_t user, const std::function<bool(pid_t)>& is_own, NodeTime now);

 private:
  std::map<pid_t, Duration> cpu_times_;
  NodeTime read_{};
};

}  // namespace waitline
