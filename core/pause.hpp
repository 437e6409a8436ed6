// A span in which no collector reads a job's calls, so that analysing them stays within the budget.
#pragma once

#include <algorithm>

#include "core/time.hpp"

namespace waitline {

/// A call lies in it if it returns in it. The default is no pause.
struct Pause {
  JobTime from{};
  JobTime until{};

  [[nodiscard]] bool contains(JobTime time) const { return time >= from && time < until; }
  [[nodiscard]] Duration overlap(JobTime begin, JobTime end) const {
    return std::max(std::min(end, until), std::max(begin, from)) - std::max(begin, from);
  }
};

}  // namespace waitline
