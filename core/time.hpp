// Three clocks: a probe's ticks, a node's monotonic time, and the time that all nodes of a job share.
#pragma once

#include <chrono>
#include <cstdint>

namespace waitline {

using namespace std::chrono_literals;

/// Whole nanoseconds, so that sums do not depend on the order of their terms.
using Duration = std::chrono::nanoseconds;

struct JobClock {};
using JobTime = std::chrono::time_point<JobClock, Duration>;
using NodeTime = std::chrono::time_point<std::chrono::steady_clock, Duration>;
enum class Ticks : std::uint64_t {};

constexpr double seconds(Duration span) { return std::chrono::duration<double>(span).count(); }

constexpr double nanoseconds(Duration span) { return static_cast<double>(span.count()); }

constexpr Duration from_seconds(double span) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(span));
}

constexpr Duration scaled(Duration span, double factor) { return from_seconds(seconds(span) * factor); }

}  // namespace waitline
