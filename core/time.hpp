// Three clocks: a probe's ticks, a node's monotonic time, and the time that all nodes of a job share.
#pragma once

#include <chrono>
#include <cstdint>

namespace waitline {

using namespace std::chrono_literals;

/// Whole nanoseconds, so that sums do not depend on the order of their terms.
using Duration = std::chrono::nanoseconds;

/// A sum over a job's ranks. A Duration ends at 292 years, which 65,536 ranks reach in 39 hours. This is exact up to
/// 104 days, and rounds from there on. It does not become a Duration unasked.
using TimeSum = std::chrono::duration<double, std::nano>;

struct JobClock {};
using JobTime = std::chrono::time_point<JobClock, Duration>;
using NodeTime = std::chrono::time_point<std::chrono::steady_clock, Duration>;
enum class Ticks : std::uint64_t {};

constexpr double seconds(TimeSum span) { return std::chrono::duration<double>(span).count(); }

constexpr double nanoseconds(TimeSum span) { return span.count(); }

constexpr Duration from_seconds(double span) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(span));
}

constexpr Duration scaled(Duration span, double factor) { return from_seconds(seconds(span) * factor); }

}  // namespace waitline
