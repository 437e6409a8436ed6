// judging RANKS: prints the seconds that diagnose() and estimate() take for a job in which rank 1 keeps all waiting.
#include <ctime>
#include <iostream>

#include "agg/detectors/diagnosis.hpp"
#include "agg/savings/estimate.hpp"

namespace waitline {
namespace {

constexpr WorldRank kSlow{1};
constexpr SiteId kSolve{101};
constexpr SiteId kMeet{102};

double seconds_of(const auto& work) {
  const std::clock_t began = std::clock();
  work();
  return static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC;
}

/// Five intervals, in each of which every rank waits for the slow one, and causes a little waiting itself.
double time_to_diagnose(std::uint32_t ranks) {
  std::vector<Loss> losses;
  std::vector<WaitState> waits;
  std::vector<RankTime> work;
  const Interval stride = Grid(ranks).stride();
  for (Interval interval = 0; interval < 5 * stride; interval += stride) {
    for (std::uint32_t number = 0; number < ranks; ++number) {
      const WorldRank rank{number};
      losses.push_back(
          {interval, interval, LossKind::kMpiWait, rank, kSolve, kSolve, rank == kSlow ? 1e8 * ranks : 1e6});
      if (rank != kSlow) waits.push_back({interval, kSolve, kMeet, kSlow, rank, 1e8F, 10, Metric::kWaitNxN});
      work.push_back({interval, kSolve, rank, rank == kSlow ? 2e8F : 1e8F});
    }
  }
  const RankProfiles profiles(ranks);
  const SiteTable sites;
  return seconds_of([&] {
    if (diagnose(Evidence{ranks, losses, waits, work, {}, profiles, sites, 1e7 * ranks}).at(0).waits.causing !=
        std::vector{kSlow})
      throw std::logic_error("the diagnosis is wrong");
  });
}

/// An excerpt that is as long as it may be.
double time_to_estimate(std::uint32_t ranks) {
  Excerpt excerpt;
  const std::uint32_t steps = ExcerptRule(ranks).steps_in(0);
  for (std::uint32_t step = 0; step < steps; ++step) {
    const JobTime begin{step * 3ms};
    for (std::uint32_t number = 0; number < ranks; ++number) {
      const WorldRank rank{number};
      const Duration busy = rank == kSlow ? 2ms : 1ms;
      excerpt.steps.push_back({begin + busy, begin + 3ms, kSolve, kMeet, rank, static_cast<float>(busy.count())});
      excerpt.dependencies.push_back({begin + 3ms, begin + busy, rank, step, Dependency::kGives | Dependency::kNeeds});
    }
  }
  return seconds_of([&] {
    const Gain gain =
        estimate({Mend::kInSum, {kSlow}, {kSolve}}, Playback(excerpt, JobTime::max(), ranks), SiteTable());
    if (std::abs(gain.if_removed / (1e6 * steps) - 1) > 0.05) throw std::logic_error("the estimate is wrong");
  });
}

}  // namespace
}  // namespace waitline

// NOLINTNEXTLINE(bugprone-exception-escape): a benchmark may end on one
int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const auto ranks = static_cast<std::uint32_t>(std::stoul(argv[1]));
  std::cout << waitline::time_to_diagnose(ranks) << ' ' << waitline::time_to_estimate(ranks) << '\n';
}
