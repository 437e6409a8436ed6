// Marks the samples in which a thread worked while much of its team did not. Where the slow thread changes from region
// to region, only that sets its code apart.
#pragma once

#include <algorithm>
#include <span>

#include "core/observation.hpp"

namespace waitline {

struct TimedSample {
  JobTime taken{};
  Sample sample;
};

/// Each thread at work has one sample in every `period`.
inline void mark_stragglers(std::span<TimedSample> samples, std::uint32_t threads, Duration period) {
  std::ranges::sort(samples, {}, &TimedSample::taken);
  for (TimedSample& one : samples) {
    // Sleeping threads are looked at after the last of the other samples.
    const JobTime end = std::min(one.taken + period / 2, samples.back().taken);
    const auto at_work = std::ranges::upper_bound(samples, end, {}, &TimedSample::taken) -
                         std::ranges::upper_bound(samples, end - period, {}, &TimedSample::taken);
    if (2 * at_work <= threads) one.sample.traits |= Sample::kStraggles;
  }
}

}  // namespace waitline
