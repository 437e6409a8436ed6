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
  };

  /// Takes the run's samples, and gives it the losses that are due.
  void add_to(Run& run, const Counters& counters);

 private:
  std::optional<Duration> useful_before_;
  Duration running_{};  // these three are in samples
  Duration asleep_{};
  Duration in_io_{};
  MetricTimes sent_;
};

}  // namespace waitline
