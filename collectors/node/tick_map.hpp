// Converts a probe's ticks to job time. A tick keeps its time for good, and later ticks never get earlier times:
// corrections to the clock's estimate are blended in over what follows them.
#pragma once

#include <algorithm>
#include <array>
#include <deque>

#include "wire/ring/ring.hpp"
#include "wire/ring/ticks.hpp"

namespace waitline {

/// A tick and a node time that were read together.
struct TickReading {
  Ticks ticks{};
  NodeTime time{};

  static TickReading take(TickSource source);
};

class TickMap {
 public:
  /// `origin` is an earlier reading, from which the rate of the ticks is measured.
  explicit TickMap(TickReading origin) : origin_(origin) {}

  /// Says that `now` is this job time. Call it before converting, and with readings that never go back.
  /// Returns whether the map has changed.
  bool follow(TickReading now, JobTime target);
  /// Leaves its latest stretches for a successor, which then gives the same times to the same ticks.
  void leave_in(ring::Memo& memo) const;
  void resume_from(const ring::Memo& memo);

  [[nodiscard, gnu::always_inline]] JobTime to_job_time(Ticks ticks) const {
    const Segment& last = segments_.back();
    return ticks >= last.start ? last.at(ticks) : look_back(ticks);
  }

 private:
  struct Segment : ring::ClockSegment {
    [[nodiscard, gnu::always_inline]] JobTime at(Ticks ticks) const {
      const double elapsed = static_cast<double>(static_cast<std::int64_t>(raw(ticks) - raw(start))) * rate;
      const double blended = correction * std::clamp(elapsed * (1 / kBlendNanoseconds), 0.0, 1.0);
      return std::max(JobTime{},
                      time + Duration{static_cast<std::int64_t>(std::clamp(elapsed + blended, -1e18, 1e18))});
    }
  };

  static constexpr double kBlendNanoseconds = 250e6;

  [[nodiscard]] JobTime look_back(Ticks ticks) const;

  TickReading origin_;
  NodeTime last_followed_{};
  std::deque<Segment> segments_;
};

/// By TickSource.
using TickMaps = std::array<TickMap, 2>;

}  // namespace waitline
