// Decides when one job's next window closes.
#pragma once

#include "agg/blame/window_mail.hpp"
#include "core/plan.hpp"

namespace waitline {

class WindowSchedule {
 public:
  void add(const Ledger& ledger) { bytes_ += ledger.blame_bytes; }
  /// In a replay: every call that returned before this has been read.
  void note_read(JobTime frontier) { read_until_ = frontier; }

  /// The horizon of a window that is due: as soon as findings can be judged again. A replay waits until it has used its
  /// budget, and is one window if it never does.
  [[nodiscard]] std::optional<JobTime> due(JobTime now, const Statuses& statuses, std::size_t budget,
                                           bool is_calm) const {
    if (read_until_) return bytes_ > budget && *read_until_ > horizon_ ? read_until_ : std::nullopt;
    const bool is_large = statuses.size() > kLargeJob && bytes_ < kBytesWorthAVisit * statuses.size();
    const bool is_overdue = now >= ordered_ + (is_large ? kLengthInLargeJob : kLongest) || bytes_ > budget;
    if (is_large && !is_overdue) return std::nullopt;
    const JobTime newest = newest_of(statuses);
    JobTime horizon = newest;
    for (const auto& status : statuses) {
      if (status && !status->ended && status->observed > newest - kStaleStatus)
        horizon = std::min(horizon, status->observed - status->lag);
    }
    // A rank that lags behind must not make the others' timelines grow without bound.
    horizon = bytes_ > budget ? newest : std::max(horizon, newest - kStaleStatus) - kCopiesUnderWay;
    const bool is_due = is_overdue || horizon >= (is_calm ? Grid().last_moment(Grid().of(horizon_ + 1ns))
                                                          : Grid().pass_after(horizon_));
    return is_due && newest > JobTime{} ? std::optional(std::max(horizon, horizon_)) : std::nullopt;
  }

  WindowOrder order(const Plan& plan, std::uint32_t aggregators, JobTime now, JobTime horizon,
                    std::uint32_t history_level) {
    // Aggregator 0 has other duties, and a job that is whole on one aggregator stays there.
    const AggregatorRank first = plan.owners.front();
    const bool whole = std::ranges::all_of(plan.owners, [&](AggregatorRank owner) { return owner == first; });
    const AggregatorRank next = whole ? first : AggregatorRank{1 + ++windows_ % (aggregators - 1)};
    ordered_ = now;
    horizon_ = horizon;
    bytes_ = 0;
    return {plan.job, horizon,       std::exchange(home_, next).value_or(first),
            next,     history_level, read_until_.has_value()};
  }

 private:
  friend struct StateMap;

  static constexpr Duration kLongest = 700ms;
  /// A window costs something for every rank, however little that has done.
  static constexpr std::size_t kLargeJob = 1024;
  static constexpr std::size_t kBytesWorthAVisit = 8192;
  static constexpr Duration kLengthInLargeJob = 1500ms;
  static constexpr Duration kCopiesUnderWay = 20ms;

  std::optional<JobTime> read_until_;
  std::optional<AggregatorRank> home_;
  JobTime ordered_{};
  JobTime horizon_ = JobTime::min();
  std::size_t bytes_ = 0;
  std::uint32_t windows_ = 0;
};

}  // namespace waitline
