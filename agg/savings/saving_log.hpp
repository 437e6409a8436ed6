// One finding's estimates from all excerpts. They say how much run time each lost second stands for.
#pragma once

#include <cmath>
#include <map>

#include "agg/savings/estimate.hpp"

namespace waitline {

class SavingLog {
 public:
  /// Nanoseconds.
  struct Entry {
    Gain gain;
    double lost = 0;
    Duration length{};  // of the excerpt so far
    bool is_final = false;
  };

  /// An excerpt that is still growing is played again whenever it has doubled.
  [[nodiscard]] bool wants(Period period, Duration length, bool is_final) const {
    const auto known = entries_.find(period);
    return known == entries_.end() || (!known->second.is_final && (is_final || length >= 2 * known->second.length));
  }

  void add(Period period, const Entry& entry) {
    entries_[period] = entry;
    for (; entries_.size() > kKept; entries_.erase(entries_.begin())) add_up(earlier_, entries_.begin()->second);
  }

  void begin_with(const Saving& saving, TimeSum lost) {
    earlier_ = {{nanoseconds(saving.if_spread), nanoseconds(saving.if_removed)}, nanoseconds(lost)};
  }

  /// The finding has lost so much while it held. As far as the excerpts have missed that, `rough` stands in for them.
  [[nodiscard]] Saving saving(TimeSum lost, Duration held, const Gain& rough) const {
    Entry all = earlier_;
    for (const auto& [period, entry] : entries_) add_up(all, entry);
    const double seen = all.lost / std::max(nanoseconds(lost), 1.0);
    const double as_seen_if_even = std::min(ratio(all.length, held), 1.0);
    const double trust = std::min(seen / std::max(kFairSample * as_seen_if_even, kLeastSample), 1.0);
    const auto blend = [&](double played, double otherwise) {
      const double scaled = all.lost > 0 ? std::clamp(played / all.lost, 0.0, 1.0) * nanoseconds(lost) : 0;
      return Duration{std::llround(std::lerp(otherwise, scaled, trust))};
    };
    return {blend(all.gain.if_spread, rough.if_spread), blend(all.gain.if_removed, rough.if_removed),
            trust < kFairSample ? kDoubtOfRoughSaving : 1};
  }

 private:
  static constexpr std::size_t kKept = 4;
  /// Excerpts with this much of the loss that their length would make expected are a fair sample of it.
  static constexpr double kFairSample = 0.5;
  /// Noise in an excerpt that has next to none of the loss must not be scaled up.
  static constexpr double kLeastSample = 0.002;
  /// Without a playback, the next slowest rank and the slack of messages are unknown.
  static constexpr double kDoubtOfRoughSaving = 1.5;

  static void add_up(Entry& sum, const Entry& entry) {
    sum.gain += entry.gain;
    sum.lost += entry.lost;
    sum.length += entry.length;
  }

  Entry earlier_;
  std::map<Period, Entry> entries_;
};

}  // namespace waitline
