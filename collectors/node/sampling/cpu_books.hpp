// Compares the CPU time that samples explain with what the kernel has counted.
#pragma once

#include <cmath>

#include "core/time.hpp"

namespace waitline {

/// How much of `counted` the samples lack. It is 0 where chance could have made the difference.
inline Duration missing_beyond_chance(Duration counted, Duration sampled, Duration period) {
  // A smaller part changes no conclusion.
  constexpr double kNegligibleShare = 0.05;
  constexpr double kDeviations = 3;
  // The latest samples are still under way.
  constexpr Duration kUnderWay = 150ms;
  const double all = std::max(seconds(counted), 0.0);
  const Duration chance =
      from_seconds(kNegligibleShare * all + kDeviations * std::sqrt(all * seconds(period))) + kUnderWay;
  return counted - sampled > chance ? counted - sampled : 0ns;
}

}  // namespace waitline
