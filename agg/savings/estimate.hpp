// What mending a cause would save in one excerpt. It sees the second-slowest rank, since that limits the playback.
#pragma once

#include "agg/savings/mend.hpp"
#include "agg/savings/playback.hpp"
#include "agg/site_table.hpp"

namespace waitline {

/// Nanoseconds of run time. Noise can make them negative.
struct Gain {
  double if_spread = 0;
  double if_removed = 0;
  double covered = 1;  // the share of the excerpt's waiting that it has looked at

  void operator+=(const Gain& more) {
    if_spread += more.if_spread;
    if_removed += more.if_removed;
  }
};

Gain estimate(const Mend& mend, const Playback& playback, const SiteTable& sites);

}  // namespace waitline
