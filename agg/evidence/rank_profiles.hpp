// What each rank has lately done outside MPI, interval by interval. Times are nanoseconds.
#pragma once

#include <map>
#include <span>

#include "agg/evidence/weights.hpp"
#include "agg/ledger.hpp"

namespace waitline {

/// Some intervals of one rank, and their weight in a mean.
struct RankSpan {
  WorldRank rank{};
  Interval first = 0;
  Interval last = 0;
  double weight = 1;
};

/// So many ranks have enough samples to stand for any number of them.
inline constexpr std::size_t kRanksInMean = 64;

/// Spans whose weighted sum is the mean of these ranks. Of a long list, it takes a few that are evenly spaced.
std::vector<RankSpan> spans_of(std::span<const WorldRank> ranks, Interval first, Interval last,
                               std::size_t most = kRanksInMean);

class RankProfiles {
 public:
  explicit RankProfiles(std::uint32_t ranks) : grid_(ranks), last_statuses_(ranks) {}

  void add(const Observation& observation);
  void follow(const Statuses& statuses);
  void forget_before(Interval interval) { slices_.erase(slices_.begin(), slices_.lower_bound(interval)); }

  /// A replay knows what comes later, and must not use that.
  void hide_after(Interval interval) { last_shown_ = interval; }

  struct Times {
    double all = 0;
    double queued = 0;   // in MPI too
    double outside = 0;  // of MPI; it is the sum of the next three
    double running = 0;
    double blocked = 0;
    double kept_off = 0;
    double stolen = 0;     // a part of `queued`
    double yardstick = 0;  // one of them on its core; 0 if unknown
  };
  [[nodiscard]] Times times(std::span<const RankSpan> spans) const;
  /// Of the same ranks since their start. It has only `all`, `outside` and `yardstick`.
  [[nodiscard]] Times times_of_run(std::span<const RankSpan> spans) const;

  [[nodiscard]] std::uint32_t threads_of(WorldRank rank) const {
    return last_statuses_[raw(rank)].value_or(RankStatus{}).threads;
  }
  [[nodiscard]] bool have_waited_for_peers() const {
    return std::ranges::any_of(
        last_statuses_, [](const auto& status) { return status && status->in_distributed + status->in_mpi > 0ns; });
  }
  [[nodiscard]] Placement placement_of(WorldRank rank) const {
    return last_statuses_[raw(rank)].value_or(RankStatus{}).placement;
  }

  /// Calls `visit(sample, its weighted time)`, for the rank's own samples or for those that explain a kind of holdup.
  template <class Visit>
  void for_each_sample(std::span<const RankSpan> spans, Visit visit, LossKind cause_of = LossKind::kNone) const {
    for_each_slice(spans, [&](const Slice& slice, double weight) {
      for (const Sample& sample : slice.samples) {
        if (sample.cause_of == cause_of) visit(sample, weight * nanoseconds(sample.time));
      }
    });
  }

 private:
  struct Slice {
    float all = 0;
    float outside = 0;
    float queued = 0;
    float blocked = 0;
    float stolen = 0;
    float yardsticks = 0;
    float yardstick_count = 0;
    float team_kept_off = 0;  // a mean over the threads, whose main one says little
    std::vector<Sample> samples;
  };

  Slice& slice_of(WorldRank rank, Interval interval);

  template <class Visit>
  void for_each_slice(std::span<const RankSpan> spans, Visit visit) const {
    for (const RankSpan& one : spans) {
      for (auto slice = slices_.lower_bound(one.first);
           slice != slices_.end() && slice->first <= std::min(one.last, last_shown_); ++slice)
        visit(slice->second[raw(one.rank)], one.weight);
    }
  }

  Grid grid_;
  std::map<Interval, std::vector<Slice>> slices_;  // by rank
  Statuses last_statuses_;
  Interval last_shown_ = std::numeric_limits<Interval>::max();
};

}  // namespace waitline
