// Where all of a job's time goes. A rank's time is the mean over its threads.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "core/report.hpp"

namespace waitline {

struct TimeShare {
  std::string_view name;
  TimeSum time{};  // over all ranks
  double share = 0;
};

/// The shares sum to 1. There are none before the job has run for any time.
std::vector<TimeShare> breakdown(const JobReport& report);
std::vector<TimeShare> breakdown(const HistoryCell& cell);

/// POP's, of the threads' time outside MPI.
struct ThreadEfficiency {
  double serialisation = 1;
  double load_balance = 1;

  [[nodiscard]] double both() const { return serialisation * load_balance; }
};

/// Nothing without OpenMP.
std::optional<ThreadEfficiency> thread_efficiency(const JobReport& report);

/// That of the ranks, times that of their threads.
std::optional<double> overall_efficiency(const JobReport& report);

}  // namespace waitline
