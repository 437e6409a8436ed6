// diagnoses FIRST_SEED JOBS MOST_RANKS [replay]: a line for each simulated job, with what its findings got right.
#include <iostream>

#include "core/text.hpp"
#include "tests/support/planted_job.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): a benchmark may end on one
int main(int argc, char** argv) {
  using namespace waitline;
  if (argc < 4) return 2;
  for (std::uint64_t seed = std::stoull(argv[1]), end = seed + std::stoull(argv[2]); seed < end; ++seed) {
    const test::Trial trial = test::run_trial(seed, std::stoul(argv[3]), {.as_replay = argc > 4});
    std::cout << seed << (trial.is_healthy ? " healthy" : " planted") << (trial.is_right ? " right" : " wrong");
    for (const double error : trial.saving_errors) std::cout << ' ' << error;
    std::cout << " | " << trial.description;
    for (const Finding& finding : trial.report.findings) {
      std::cout << " | " << name_of(finding.reason) << ' ' << seconds(finding.lost) << " s, "
                << finding.waits().causing.size() << ' ' << describe_ranks(finding.waits().causing) << ", "
                << finding.waits().cause.place.function;
    }
    std::cout << '\n' << std::flush;
  }
}
