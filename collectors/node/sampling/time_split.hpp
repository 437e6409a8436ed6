// Splits a rank's work into running, sleeping and waiting for a CPU. The scheduler's counters are exact, but include
// the time in MPI and in OpenMP's waits; the samples leave that out, but are few.
#pragma once

#include "core/batch.hpp"

namespace waitline {

class TimeSplit {
 public:
  /// Over all of the team's threads.
  struct Counters {
    Duration lost{};  // to OpenMP
    Duration queued{};
    Duration blocked{};
    bool has_cpu_samples = false;
    Duration period{};
  };

  /// Takes the run's samples, and gives it the losses that are due.
  void add_to(Run& run, const Counters& counters);

  /// The samples' own noise seldom adds up to this much.
  static constexpr Duration kGapsThatTell = 150ms;
  /// Whether the samples have lately missed a good part of the running time. It then begins to count anew.
  bool take_sign_of_gaps() { return recent_gaps_ > kGapsThatTell && std::exchange(recent_gaps_, 0ns) > 0ns; }

 private:
  std::optional<Duration> useful_before_;
  Duration running_{};  // these three are in samples
  Duration asleep_{};
  Duration in_io_{};
  Duration missing_{};
  Duration recent_gaps_{};
  Duration span_{};
  std::uint32_t threads_ = 1;
  std::array<Duration, kMetrics.size()> sent_{};
};

}  // namespace waitline
