// Of many slow ranks, only the last is waited for. The rest are known by not waiting, and by their work or samples.
#pragma once

#include "agg/detectors/inquiry.hpp"

namespace waitline {

struct SlowGroup {
  std::vector<WorldRank> ranks;  // the leader too
  std::vector<SiteId> origins;   // in which their samples have the leader's code
};

/// `core` has the leader's own losses, and `others` wait for it. Nothing before `earliest` counts.
SlowGroup find_slow_group(WorldRank leader, const Claim& core, const std::vector<WorldRank>& others, Interval earliest,
                          const Inquiry& inquiry);

}  // namespace waitline
