// What holds for findings over time, and for any job.
#include "tests/support/catch.hpp"
#include "tests/support/planted_job.hpp"
#include "tests/support/programs.hpp"

namespace waitline::test {
namespace {

TEST_CASE("a finding clears soon after its delay stops, and keeps its number when that returns", "[agg][tracking]") {
  // The delay stops at 5 s, and is back from 13 s to 17 s.
  const SimulatedJob job = in_steps(2, 250, [](SimulatedJob& running, std::uint32_t rank, std::uint32_t step) {
    if (rank == 1 && (step < 50 || step >= 210)) running.work(rank, "assemble", 50ms);
  });
  std::vector<double> changes;
  const JobReport report = job.watch({.each_step = [&](Cluster& cluster, Duration now) {
    const std::vector<Finding> findings = cluster.report().findings;
    if ((!findings.empty() && findings[0].active) != (changes.size() % 2 == 1)) changes.push_back(seconds(now));
  }});
  REQUIRE(changes.size() >= 3);
  CHECK(changes[0] < 2);
  CHECK(changes[1] == Approx(6.5).margin(1));
  CHECK(changes[2] == Approx(14).margin(1));
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].id == 1);
  CHECK(report.findings[0].spells.size() == 2);
  CHECK(seconds(report.findings[0].lost) == Approx(90 * 0.050).epsilon(0.02));
}

TEST_CASE("two brief causes on one rank keep their own seconds, as two findings or two parts", "[agg][tracking]") {
  const std::uint32_t steps = GENERATE(range(9U, 16U));  // each costs enough for a finding
  CAPTURE(steps);
  const SimulatedJob job = in_steps(2, 2 * steps, [&](SimulatedJob& running, std::uint32_t rank, std::uint32_t step) {
    if (rank == 1) running.work(rank, step < steps ? "assemble" : "collide", 60ms);
  });
  std::map<std::string, double> lost;
  for (const Finding& finding : job.watch({}).findings) {
    for (const CausePart& part : finding.waits().cause.parts)
      lost[part.place.function] += part.share * seconds(finding.lost);
  }
  for (const char* function : {"assemble", "collide"}) CHECK(lost[function] == Approx(0.060 * steps).epsilon(0.25));
}

TEST_CASE("the same events give the same findings on any number of aggregators", "[agg][tracking]") {
  const std::uint64_t seed = GENERATE(range(1, 1 + seeds(6)));
  CAPTURE(seed);
  const JobReport one = run_trial(seed, 12).report;
  const JobReport three = run_trial(seed, 12, {.aggregators = 3}).report;
  REQUIRE(causes_in(three) == causes_in(one));
  for (std::size_t index = 0; index < one.findings.size(); ++index)
    CHECK(seconds(three.findings[index].lost) == Approx(seconds(one.findings[index].lost)).epsilon(0.01));
}

TEST_CASE("a replay, which blames all waits in one window, finds what the live job did", "[agg][tracking]") {
  const SimulatedJob job = in_steps(6, 150, [](SimulatedJob& running, std::uint32_t rank, std::uint32_t step) {
    if (step < 50 && rank == 1) running.work(rank, "build_mesh", 50ms);
    if (step >= 80 && rank == step % 6) running.work(rank, "collide", 30ms);
  });
  const JobReport live = job.watch({});
  const JobReport replayed = job.watch({.as_replay = true});
  CAPTURE(causes_in(live));
  REQUIRE(causes_in(live).size() == 2);
  REQUIRE(causes_in(replayed) == causes_in(live));
  for (const std::size_t index : {0, 1}) {
    CHECK(seconds(replayed.findings[index].lost) == Approx(seconds(live.findings[index].lost)).epsilon(0.01));
    CHECK(replayed.findings[index].appeared == live.findings[index].appeared);
  }
}

TEST_CASE("generated jobs get the planted cause first, and no second is counted twice", "[agg][tracking]") {
  std::vector<std::string> wrong;
  std::vector<double> errors;
  for (int seed = 100; seed < 100 + seeds(60); ++seed) {
    const Trial trial = run_trial(seed, 16);
    CAPTURE(trial.description);
    if (!trial.is_right) wrong.push_back(trial.description);
    for (const double error : trial.saving_errors) errors.push_back(std::abs(error));
    TimeSum lost{};
    for (const Finding& finding : trial.report.findings) {
      CHECK(finding.lost > 0ns);
      lost += finding.lost;
    }
    CHECK(seconds(lost) <= 1.001 * seconds(trial.report.waiting()));
  }
  CAPTURE(wrong);
  CHECK(wrong.size() <= 1);
  std::ranges::sort(errors);
  CHECK(errors.at(errors.size() / 2) < 0.1);
}

}  // namespace
}  // namespace waitline::test
