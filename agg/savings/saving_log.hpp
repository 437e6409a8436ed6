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

  void begin_with(const Saving& saving, Duration lost) {
    earlier_ = {{nanoseconds(saving.if_spread), nanoseconds(saving.if_removed)}, nanoseconds(lost)};
  }

  [[nodiscard]] std::optional<Saving> saving(Duration lost) const {
    Entry all = earlier_;
    for (const auto& [period, entry] : entries_) add_up(all, entry);
    if (all.lost <= 0 || all.lost < kLeastSample * nanoseconds(lost) * (entries_.size() < kKept ? 1 : 0))
      return std::nullopt;
    const auto scale = [&](double gain) {
      return Duration{std::llround(std::clamp(gain / all.lost, 0.0, 1.0) * nanoseconds(lost))};
    };
    return Saving{scale(all.gain.if_spread), scale(all.gain.if_removed)};
  }

 private:
  static constexpr std::size_t kKept = 4;
  /// Noise in an excerpt that has next to none of the loss must not be scaled up.
  static constexpr double kLeastSample = 0.002;

  static void add_up(Entry& sum, const Entry& entry) {
    sum.gain = {sum.gain.if_spread + entry.gain.if_spread, sum.gain.if_removed + entry.gain.if_removed};
    sum.lost += entry.lost;
  }

  Entry earlier_;
  std::map<Period, Entry> entries_;
};

}  // namespace waitline
