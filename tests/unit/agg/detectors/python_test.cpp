// Python's pools, and the ranks of torchrun.
#include "tests/support/catch.hpp"
#include "tests/support/observed_job.hpp"
#include "tests/support/programs.hpp"

namespace waitline::test {
namespace {

TEST_CASE("a holdup goes to the code that ran meanwhile, and brings its savings along", "[agg][detectors]") {
  const auto [kind, reason] =
      GENERATE(std::pair(LossKind::kStraggler, "uneven_workers"), std::pair(LossKind::kUnfedWorkers, "unfed_workers"),
               std::pair(LossKind::kGil, "gil"), std::pair(LossKind::kHeldLock, "lock"),
               std::pair(LossKind::kSlowStage, "slow_stage"), std::pair(LossKind::kStarvedLoop, "starved"),
               std::pair(LossKind::kBlockedLoop, "blocked_loop"), std::pair(LossKind::kGarbage, "garbage_collection"),
               std::pair(LossKind::kShortOfCpu, "off_cpu"));
  const JobKind job_kind = GENERATE(JobKind::kPython, JobKind::kKernel);
  ObservedJob job(job_kind);
  for (const Duration if_removed : {60ms, 40ms}) {
    job.run_for(6s, [&, cause_of = kind](Run& run) {
      run.samples = {
          {.place = job.line_in("usual"), .time = 100ms, .traits = Sample::kStandIn},
          {.place = job.line_in("slow"), .time = 60ms, .traits = Sample::kStandIn, .cause_of = cause_of, .worker = 7}};
      run.holdups = {{cause_of, job.call_in("work", "Pool.map"), 30ms, 20ms, if_removed, {.enough = 3}}};
    });
  }
  const JobReport report = job.finish();
  REQUIRE(causes_in(report) == Causes{std::string(reason) + " in slow on rank 0"});
  const Finding& finding = report.findings[0];
  CHECK(finding.id == 1);
  CHECK(finding.waits().call == "Pool.map");
  CHECK(finding.waits().circumstances.enough == 3);
  CHECK(lost_by(report) == Approx(3.6).epsilon(0.01));
  CHECK(finding.waits().worker == (kind == LossKind::kStraggler ? 7 : 0));
  CHECK(seconds(finding.saving.value().if_spread) == Approx(2.4).epsilon(0.01));
  CHECK(seconds(finding.saving.value().if_removed) == Approx(6).epsilon(0.01));
}

/// Every rank trains for 40 ms and exchanges for 10 ms. The rest of a tick it loads data, or waits.
void train(ObservedJob& job, Run& run, Duration loading) {
  run.samples = {{.place = job.line_in("forward"), .time = 40ms}};
  if (loading > 0ns) run.samples.push_back({.place = job.line_in("read_sample"), .time = loading, .blocked = true});
  run.own_losses = {{Metric::kWaitDistributed, 60ms - loading, job.call_in("step", "backward")},
                    {Metric::kBlocked, loading}};
}

TEST_CASE("the rank that waits least in torch.distributed is the one waited for", "[agg][detectors]") {
  ObservedJob job(JobKind::kPython, 3);
  job.run_for(6s, [&](Run& run) { train(job, run, raw(run.rank) == 1 ? 50ms : 0ms); });
  const JobReport report = job.finish();
  REQUIRE(causes_in(report) == Causes{"blocked in read_sample on rank 1"});
  CHECK(report.findings[0].waits().waiting == ranks_of({0, 2}));
  CHECK(lost_by(report) == Approx(2 * 3.0).epsilon(0.02));
  CHECK(seconds(report.findings[0].saving.value().if_removed) == Approx(3).epsilon(0.02));
  CHECK(seconds(report.ranks[0].useful) == Approx(2.4));
}

TEST_CASE("a rank is blamed only for waits in a group that it is in", "[agg][detectors]") {
  ObservedJob job(JobKind::kPython, 4);
  job.run_for(6s, [&](Run& run) {
    train(job, run, raw(run.rank) == 0 ? 0ms : 50ms);
    run.own_losses[0].group = 2 + raw(run.rank) / 2;
    run.activity = {.since = job.cluster.now, .positions = {{1}, {run.own_losses[0].group}}};
  });
  CHECK(causes_in(job.finish()) == Causes{"blocked in read_sample on rank 1"});
}

TEST_CASE("ranks that all wait for their loaders gain what the least starved one loses", "[agg][detectors]") {
  ObservedJob job(JobKind::kPython, 2);
  job.run_for(6s, [&](Run& run) {
    train(job, run, 50ms);
    const Duration lost = 50ms - 2ms * raw(run.rank);
    run.samples.push_back({.place = job.line_in("decode"), .time = lost, .cause_of = LossKind::kStarvedLoop});
    run.holdups = {{LossKind::kStarvedLoop, job.call_in("step", "DataLoader"), lost, lost, lost}};
  });
  const JobReport report = job.finish();
  REQUIRE(causes_in(report) == Causes{"starved in decode on ranks 0-1"});
  CHECK(seconds(report.findings[0].saving.value().if_removed) == Approx(2.88).epsilon(0.01));
}

TEST_CASE("what all ranks wait alike is communication, and has no culprit", "[agg][detectors]") {
  ObservedJob job(JobKind::kPython, 3);
  CHECK(job.run_for(6s, [&](Run& run) { train(job, run, 1ms * raw(run.rank)); }).finish().findings.empty());
}

TEST_CASE("a rank that keeps the others waiting for long turns its finding into a stall, and back",
          "[agg][detectors]") {
  ObservedJob job(JobKind::kPython, 2);
  const JobTime since = job.cluster.now;
  job.run_for(12s, [&](Run& run) {
    run.activity = {.since = since};
    if (raw(run.rank) == 1) return run.samples.push_back({.place = job.line_in("save"), .time = 100ms});
    run.own_losses = {{Metric::kWaitDistributed, 100ms, job.call_in("step", "barrier")}};
    run.activity->calls = {{.site = run.own_losses[0].site, .since = since}};
  });
  CHECK(causes_in(job.report()) == Causes{"stall in save on rank 1"});
  job.run_for(4s, [&](Run& run) {
    run.activity = {.since = job.cluster.now};
    train(job, run, 0ms);
  });
  CHECK(causes_in(job.report()) == Causes{"more_work in save on rank 1"});
  CHECK_FALSE(job.report().findings.at(0).active);
}

}  // namespace
}  // namespace waitline::test
