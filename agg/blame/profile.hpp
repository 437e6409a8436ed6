// A location's time per call path over some of its steps, less its waits.
#pragma once

#include <vector>

#include "agg/blame/timeline.hpp"

namespace waitline {

/// One is used over and over, for one timeline after another.
class Profile {
 public:
  /// From the time before step `from` up to the entry of step `to`, and perhaps the sums of the forgotten steps.
  void take(const Timeline& timeline, std::size_t from, std::size_t to, bool with_forgotten);
  /// The same between two moments, in addition to what it holds.
  void add_between(const Timeline& timeline, JobTime from, JobTime to);

  /// And for whole steps.
  void add_steps(const Timeline& timeline, std::size_t from, std::size_t end);

  void add(Timeline::PathNumber path, double nanoseconds) {
    if (times_[path] == 0 && nanoseconds != 0) touched_.push_back(path);
    times_[path] += nanoseconds;
  }

  /// Calls `visit(path, nanoseconds)` for each path that has time, and empties the profile.
  template <class Visit>
  void drain(Visit visit) {
    for (const Timeline::PathNumber path : touched_) {
      if (const double time = std::exchange(times_[path], 0); time > 0) visit(path, time);
    }
    touched_.clear();
  }

  [[nodiscard]] double of(Timeline::PathNumber path) const { return times_[path]; }
  [[nodiscard]] double sum() const {
    double all = 0;
    for (const Timeline::PathNumber path : touched_) all += times_[path];
    return all;
  }

  /// The waits that the last take() left out.
  [[nodiscard]] double waiting() const { return waiting_; }

 private:
  /// Running sums at every `stride` steps, so that a long span costs little more than a short one.
  struct Sums {
    std::size_t stride = 0;
    std::vector<double> rows;  // the waiting, then each path
  };

  const Sums& sums_of(const Timeline& timeline);

  std::vector<double> times_;
  PlainVector<Timeline::PathNumber> touched_;
  double waiting_ = 0;
  std::size_t resume_at_ = 0;
  std::map<const Timeline*, Sums> sums_;
};

}  // namespace waitline
