// Time in MPI and waiting, by group of ranks and interval. The intervals double whenever there would be too many.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "agg/packed_cells.hpp"

namespace waitline {

class History {
 public:
  /// Intervals are 2^level nanoseconds long, and begin at multiples of that.
  static constexpr std::uint32_t kFinestLevel = 12;

  History() = default;
  History(std::uint32_t groups, std::uint32_t level) : groups_(groups), level_(level) {}

  /// Call it before adding any time in this span.
  void cover(JobTime from, JobTime to);

  void add(std::uint32_t group, JobTime from, JobTime to, Duration HistoryCell::* part) {
    for (std::int64_t interval = index(from); from < to; ++interval) {
      const JobTime end = std::min(to, JobTime{Duration{(interval + 1) << level_}});
      cells_[static_cast<std::size_t>(interval - first_) * groups_ + group].*part += end - std::exchange(from, end);
    }
  }

  /// Shares this time out evenly over the span.
  void spread(std::uint32_t group, JobTime from, JobTime to, Duration HistoryCell::* part, Duration time);

  /// Scales all that is a mean over threads, in one group.
  void scale_means(std::uint32_t group, double factor);

  void merge(const History& other);
  /// Adds all of each group's cells to its sum.
  void add_up(std::span<HistoryCell> sums) const;
  /// For a job that has ended. Afterwards only unpacked() may be used.
  void pack() {
    if (!cells_.empty()) packed_ = PackedCells(std::exchange(cells_, {}));
  }
  [[nodiscard]] History unpacked() const;

  [[nodiscard]] std::uint32_t level() const { return level_; }
  [[nodiscard]] HistoryReport report(JobTime job_start) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(groups_, level_, first_, intervals_, cells_);
  }

 private:
  friend struct StateMap;

  static constexpr std::int64_t kMostIntervals = 128;

  [[nodiscard]] std::int64_t index(JobTime time) const { return time.time_since_epoch().count() >> level_; }
  [[nodiscard]] JobTime start() const { return JobTime{Duration{first_ << level_}}; }
  [[nodiscard]] JobTime last_moment() const { return JobTime{Duration{((first_ + intervals_) << level_) - 1}}; }
  void reshape(JobTime from, JobTime to, std::uint32_t least_level);
  void add_cells(const History& finer);

  std::uint32_t groups_ = 0;
  std::uint32_t level_ = kFinestLevel;
  std::int64_t first_ = 0;
  std::int64_t intervals_ = 0;
  std::vector<HistoryCell> cells_;
  PackedCells packed_;
};

}  // namespace waitline
