// Who made whom wait, where and when. Times are nanoseconds. A key may have several rows, so tables add up by joining.
//
// A row for every culprit and waiter would grow with the square of the ranks. So `blame` has every culprit without its
// waiters, and `effects` has every waiter, with its culprit if that is one of the few that matter most.
#pragma once

#include "core/containers/plain_vector.hpp"
#include "core/location.hpp"
#include "core/metric.hpp"

namespace waitline {

/// Counts about quarters of a second of job time. They do not depend on windows, so findings do not either.
using Interval = std::int64_t;

class Grid {
 public:
  /// A large job uses every fourth interval.
  explicit constexpr Grid(std::uint32_t ranks = 0) : stride_(ranks > kLargeJob ? 4 : 1) {}

  [[nodiscard]] constexpr Interval of(JobTime time) const {
    return (time.time_since_epoch().count() >> kLevel) & -stride_;
  }
  [[nodiscard]] static constexpr JobTime start(Interval interval) { return JobTime{Duration{interval << kLevel}}; }
  [[nodiscard]] constexpr JobTime last_moment(Interval interval) const {
    return start(interval) + Duration{(stride_ << kLevel) - 1};
  }
  /// Findings are judged at fixed moments, about twice a second. This is the first that lies after a time.
  [[nodiscard]] constexpr JobTime pass_after(JobTime time) const {
    return last_moment(of(time + 1ns) | (stride_ == 1 ? 1 : 0));
  }
  [[nodiscard]] constexpr Interval stride() const { return stride_; }

 private:
  static constexpr int kLevel = 28;
  static constexpr std::uint32_t kLargeJob = 1024;

  Interval stride_;
};

/// The waiting that one location's extra time in one call path caused, directly or through others.
struct Blame {
  Interval interval = 0;  // in which the extra time ended
  Interval began = 0;     // the earliest of its waits
  SiteId path = kNoSite;  // none, and no culprit, for waiting that nothing explains
  Location culprit = kNoLocation;
  double time = 0;
  double in_turn = 0;  // the part for which the path took as long as ever, but the waiter had not been in it

  template <class Archive>
  void serialize(Archive& archive) {
    archive(interval, began, path, culprit, time, in_turn);
  }
};

/// The waits of one rank at one site that go back to one call path.
struct Effect {
  Interval interval = 0;
  SiteId path = kNoSite;
  SiteId site = kNoSite;
  WorldRank culprit = kNoRank;
  WorldRank waiter{};
  float time = 0;
  float waits = 0;
  Metric metric{};

  template <class Archive>
  void serialize(Archive& archive) {
    archive(interval, path, site, culprit, waiter, time, waits, metric);
  }
};

/// One rank's time at one site or in one call path.
struct RankTime {
  Interval interval = 0;
  SiteId path = kNoSite;
  WorldRank rank{};
  float time = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(interval, path, rank, time);
  }
};

struct BlameTable {
  PlainVector<Blame> blame;
  PlainVector<Effect> effects;
  PlainVector<RankTime> work;       // without waits
  PlainVector<RankTime> avoidable;  // waits that the work on older messages could have filled

  template <class Archive>
  void serialize(Archive& archive) {
    archive(blame, effects, work, avoidable);
  }
};

}  // namespace waitline
