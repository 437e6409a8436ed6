// From a seed, a simulated job with noise and up to two planted causes; and how well its findings fit them.
#pragma once

#include "tests/support/simulated_job.hpp"

namespace waitline::test {

struct Trial {
  std::string description;
  bool is_healthy = false;
  /// The first finding has a planted cause's reason, ranks and code. A healthy job has none, or blames only its cores.
  bool is_right = false;
  /// Of the first finding's two savings, each over the true one; or over 2 % of the run, if that is more.
  std::vector<double> saving_errors;
  JobReport report;
};

Trial run_trial(std::uint64_t seed, std::uint32_t most_ranks, const SimulatedJob::Watching& how = {});

}  // namespace waitline::test
