// Small simulated programs, and their findings in a form that a test can compare.
#pragma once

#include "core/text.hpp"
#include "tests/support/simulated_job.hpp"

namespace waitline::test {

using Ranks = std::vector<WorldRank>;

inline Ranks ranks_of(std::initializer_list<std::uint32_t> numbers) {
  Ranks ranks;
  for (const std::uint32_t number : numbers) ranks.push_back(WorldRank{number});
  return ranks;
}

/// In each step all ranks spend 50 ms in `solve`, then `extra(job, rank, step)` runs, and they meet.
template <class Extra>
SimulatedJob in_steps(std::uint32_t ranks, std::uint32_t steps, Extra extra) {
  SimulatedJob job(ranks);
  for (std::uint32_t step = 0; step < steps; ++step) {
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      job.work(rank, "solve", 50ms);
      extra(job, rank, step);
    }
    job.collective(Role::kAllToAll, 10);
  }
  job.finalize();
  return job;
}

inline double lost_by(const JobReport& report, std::size_t finding = 0) {
  return seconds(report.findings.at(finding).lost);
}

using Causes = std::vector<std::string>;

/// Such as "more_work in assemble on rank 2".
inline std::vector<std::string> causes_in(const JobReport& report) {
  std::vector<std::string> causes;
  for (const Finding& finding : report.findings) {
    causes.push_back(std::string(name_of(finding.reason)) + " in " + finding.waits().cause.place.function + " on " +
                     describe_ranks(finding.waits().causing));
  }
  return causes;
}

}  // namespace waitline::test
