// Causes that look alike to the ranks that wait.
#include "exporters/call_tree.hpp"
#include "exporters/text/finding_text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"

namespace waitline::test {
namespace {

TEST_CASE("a rank that takes 30 % longer has more work only if its core is as fast as the others", "[agg][detectors]") {
  const auto [slowness, reason] = GENERATE(std::pair(1.0, Reason::kMoreWork), std::pair(1.3, Reason::kSlowCore));
  const JobReport report = in_steps(2, 150, [by = slowness](SimulatedJob& job, std::uint32_t rank, std::uint32_t) {
                             if (rank == 0) return;
                             job.set_slowness(rank, by);
                             job.work(rank, "solve", 15ms);
                           }).watch({});
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].reason == reason);
  CHECK(report.findings[0].waits().causing == ranks_of({1}));
  CHECK(seconds(report.findings[0].saving.value().if_removed) == Approx(150 * 0.015).epsilon(0.05));
}

TEST_CASE("code that only one rank runs is more work, on a slow core too", "[agg][detectors]") {
  const JobReport report = in_steps(2, 80, [](SimulatedJob& job, std::uint32_t rank, std::uint32_t) {
                             job.set_slowness(rank, rank == 1 ? 1.3 : 1);
                             if (rank == 1) job.work(rank, "refine", 20ms);
                           }).watch({});
  CHECK(causes_in(report) == Causes{"more_work in refine on rank 1"});
}

TEST_CASE("ranks that meet only at their end wait there for the one with more work", "[agg][detectors]") {
  SimulatedJob job(4);
  for (std::uint32_t rank = 0; rank < job.size(); ++rank) job.work(rank, "solve", rank == 2 ? 4s : 1s);
  job.finalize();
  const JobReport report = job.watch({});
  REQUIRE(causes_in(report) == Causes{"more_work in solve on rank 2"});
  CHECK(seconds(report.findings[0].saving.value().if_spread) == Approx(2.25).epsilon(0.05));
  CHECK(ratio(report.findings[0].lost, report.rank_time()) == Approx(9.0 / 16).epsilon(0.02));
  CHECK(report.totals[Metric::kDelayDirect] == 0ns);
}

TEST_CASE("a passing slowness that nothing explains gets no advice and no saving", "[agg][detectors]") {
  const JobReport report = in_steps(2, 320, [](SimulatedJob& job, std::uint32_t rank, std::uint32_t step) {
                             if (rank == 1 && step >= 200 && step < 280) job.work(rank, "solve", 15ms);
                           }).watch({});
  REQUIRE(causes_in(report) == Causes{"slow_rank in solve on rank 1"});
  CHECK_THAT(advice(report.findings[0]), Catch::Matchers::Contains("cannot tell"));
  CHECK(saving_text(report.findings[0]).empty());
}

TEST_CASE("a final report does not lead with a cause that cost 1 % of the run", "[agg][detectors]") {
  const JobReport report = in_steps(2, 1200, [](SimulatedJob& job, std::uint32_t rank, std::uint32_t step) {
                             if (rank == 1 && step >= 100 && step < 120) job.work(rank, "refine", 60ms);
                           }).watch({});
  CHECK(report.findings.empty());
  REQUIRE(report.minor_findings.size() == 1);
  CHECK(seconds(report.minor_findings[0].lost) == Approx(1.2).epsilon(0.01));
}

TEST_CASE("a message waits for progress only if it is large and does not move by itself", "[agg][detectors]") {
  const auto [bytes, moves, aggregators] = GENERATE(table<std::uint64_t, bool, std::uint32_t>(
      {{100'000, false, 1}, {100'000, false, 2}, {100'000, true, 1}, {100, false, 1}, {1'000'000'000, false, 1}}));
  SimulatedJob job(2);
  job.message_bytes = bytes;
  for (int step = 0; step < 40; ++step) {
    for (const std::uint32_t rank : {0, 1}) job.work(rank, "prepare", 20ms);
    job.start_send(0, 1, 10);
    job.work(0, "interior", 50ms);
    job.finish_send(0, 1, 11, moves);
    job.work(1, "edges", 50ms);
    job.collective(Role::kBarrier, 12);
  }
  job.finalize();
  const JobReport report = job.watch({.aggregators = aggregators});
  const bool stands_still = bytes == 100'000 && !moves;
  CHECK(seconds(report.totals[Metric::kWaitProgress]) == Approx(stands_still ? 40 * 0.050 : 0).margin(0.001));
  CHECK(report.totals[Metric::kLateSender] < 1ms);
  if (!stands_still) return;
  REQUIRE(causes_in(report) == Causes{"no_progress in interior on rank 0"});
  CHECK(report.findings[0].waits().call == "MPI_Recv");
  CHECK(seconds(report.findings[0].saving.value().if_removed) == Approx(40 * 0.050).epsilon(0.05));
}

TEST_CASE("a rank that is late anyway has more work, though its message stands still", "[agg][detectors]") {
  SimulatedJob job(2);
  job.message_bytes = 100'000;
  for (int step = 0; step < 40; ++step) {
    job.start_send(0, 1, 10);
    job.work(0, "interior", 100ms);
    job.work(1, "interior", 40ms);
    job.finish_send(0, 1, 11, false);
    job.collective(Role::kBarrier, 12);
  }
  job.finalize();
  CHECK(causes_in(job.watch({})) == Causes{"more_work in interior on rank 0"});
}

TEST_CASE("the waiting of a stretch goes to the function in which the ranks differ", "[agg][detectors]") {
  const JobReport report = in_steps(24, 60, [](SimulatedJob& job, std::uint32_t rank, std::uint32_t) {
                             if (rank == 2) job.work(rank, "load", 50ms);
                           }).watch({});
  std::map<std::string, MetricTimes> by_name;
  for (const CallTreeNode& node : call_tree(report)) by_name[node.own->site.name] = node.with_children.metrics;
  CHECK(seconds(by_name["load"][Metric::kDelayDirect]) == Approx(23 * 60 * 0.050).epsilon(0.05));
  CHECK(seconds(by_name["solve"][Metric::kDelayDirect]) < 2);
  for (const char* function : {"load", "solve"})
    CHECK(seconds(by_name[function][Metric::kCriticalPath]) == Approx(60 * 0.050).epsilon(0.05));

  std::map<std::string, Example::Doing> painted;
  for (const Example::Row& row : report.findings.at(0).example.value().rows) {
    for (const Example::Span& span : row.spans) {
      if (row.rank == WorldRank{2}) painted[span.name] = span.doing;
    }
  }
  CHECK(painted.at("load") == Example::Doing::kCause);
  CHECK(painted.at("solve") == Example::Doing::kWork);
}

TEST_CASE("work that rises with the rank is one finding, with the saving of the whole slope", "[agg][detectors]") {
  const JobReport report = in_steps(16, 80, [](SimulatedJob& job, std::uint32_t rank, std::uint32_t) {
                             job.work(rank, "assemble", 4ms * rank);
                           }).watch({});
  REQUIRE(causes_in(report) == Causes{"more_work in assemble on ranks 9-15"});
  CHECK(seconds(report.findings[0].saving.value().if_spread) == Approx(80 * 0.030).epsilon(0.05));
}

TEST_CASE("two causes on two ranks are no slope, even where no sample tells them apart", "[agg][detectors]") {
  SimulatedJob job(4);
  for (int step = 0; step < 45; ++step) {
    for (std::uint32_t rank = 0; rank < 4; ++rank) job.work(rank, "fluid", rank == 0 ? 70ms : 10ms);
    job.collective(Role::kAllToAll, 10);
    for (std::uint32_t rank = 0; rank < 4; ++rank) job.work(rank, "solid", rank == 3 ? 40ms : 10ms);
    job.collective(Role::kAllToAll, 20);
  }
  job.finalize();
  const JobReport report = job.watch({.has_samples = false});
  REQUIRE(report.findings.size() == 2);
  CHECK(report.findings[0].waits().causing == ranks_of({0}));
  CHECK(report.findings[1].waits().causing == ranks_of({3}));
}

TEST_CASE("one slow phase has its saving, wherever in the run it lies", "[agg][savings]") {
  const std::uint32_t slow_step = GENERATE(0U, 20U, 55U);
  const JobReport report = in_steps(2, 80, [&](SimulatedJob& job, std::uint32_t rank, std::uint32_t step) {
                             if (rank == 0 && step == slow_step) job.work(rank, "assemble", 3s);
                           }).watch({});
  REQUIRE(causes_in(report) == Causes{"more_work in assemble on rank 0"});
  CHECK(seconds(report.findings[0].saving.value().if_spread) == Approx(1.5).epsilon(0.05));
  CHECK(seconds(report.findings[0].saving.value().if_removed) == Approx(3).epsilon(0.05));
}

TEST_CASE("one function that is slow on one rank and later on another is one finding", "[agg][tracking]") {
  const JobReport report = in_steps(4, 160, [](SimulatedJob& job, std::uint32_t rank, std::uint32_t step) {
                             if (rank == (step < 80 ? 1 : 3)) job.work(rank, "refine", 50ms);
                           }).watch({});
  CHECK(causes_in(report) == Causes{"more_work in refine on ranks 1, 3"});
  CHECK(lost_by(report) == Approx(160 * 3 * 0.050).epsilon(0.02));
}

TEST_CASE("a finding that is withdrawn promises no saving", "[exporters]") {
  const Finding withdrawn{.id = 2, .active = false, .saving = Saving{540ms, 540ms}};
  CHECK(describe(News{"7", withdrawn}) == "job 7, finding 2 is withdrawn: further evidence does not bear it out.");
}

}  // namespace
}  // namespace waitline::test
