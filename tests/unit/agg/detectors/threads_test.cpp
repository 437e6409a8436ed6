// OpenMP teams of two threads. A rank's loss is the mean over its threads.
#include "tests/support/catch.hpp"
#include "tests/support/observed_job.hpp"
#include "tests/support/programs.hpp"

namespace waitline::test {
namespace {

constexpr std::uint8_t kParallel = Sample::kInParallel;

Sample on_thread(std::uint8_t thread, SiteId place, Duration time, std::uint8_t traits = kParallel) {
  return {.place = place, .time = time, .thread = thread, .traits = traits};
}

TEST_CASE("a thread with more work is found by the code that the other lacks", "[agg][detectors]") {
  const Duration extra = GENERATE(4ms, 60ms);
  ObservedJob job(JobKind::kProgram, 1, 2);
  job.run_for(6s, [&](Run& run) {
    run.samples = {on_thread(0, job.line_in("solve"), 100ms - extra), on_thread(1, job.line_in("solve"), 100ms - extra),
                   on_thread(1, job.line_in("refine"), extra)};
    run.own_losses = {{Metric::kWaitOmpBarrier, extra, job.call_in("step", "omp barrier")}};
  });
  const JobReport report = job.finish();
  REQUIRE(causes_in(report) == (extra == 60ms ? Causes{"uneven_threads in refine on rank 0"} : Causes{}));
  if (extra != 60ms) return;
  CHECK(report.findings[0].waits().call == "omp barrier");
  CHECK(lost_by(report) == Approx(1.8).epsilon(0.01));
  CHECK(seconds(report.findings[0].saving.value().if_spread) == Approx(1.8).epsilon(0.01));
  CHECK(seconds(report.findings[0].saving.value().if_removed) == Approx(3.6).epsilon(0.01));
  CHECK(report.findings[0].example.value().rows.size() == 2);
}

TEST_CASE("serial code is the main thread's outside any region", "[agg][detectors]") {
  ObservedJob job(JobKind::kProgram, 1, 2);
  job.run_for(6s, [&](Run& run) {
    run.samples = {on_thread(0, job.line_in("solve"), 60ms), on_thread(1, job.line_in("solve"), 60ms),
                   on_thread(0, job.line_in("sort_cells"), 40ms, 0)};
    run.own_losses = {{Metric::kOmpIdle, 40ms}};
  });
  const JobReport report = job.finish();
  REQUIRE(causes_in(report) == Causes{"serial in sort_cells on rank 0"});
  CHECK(lost_by(report) == Approx(1.2).epsilon(0.01));
}

TEST_CASE("waits for a lock, and the barrier behind them, go to the code that holds it", "[agg][detectors]") {
  ObservedJob job(JobKind::kProgram, 1, 2);
  job.run_for(6s, [&](Run& run) {
    for (const std::uint8_t thread : {0, 1}) {
      run.samples.push_back(on_thread(thread, job.line_in("solve"), 45ms));
      run.samples.push_back(on_thread(thread, job.line_in("tally"), 30ms, kParallel | Sample::kHoldsLock));
    }
    run.own_losses = {{Metric::kWaitOmpLock, 30ms, job.call_in("step", "omp critical")},
                      {Metric::kWaitOmpBarrier, 20ms, job.call_in("step", "omp barrier"), 1, 20ms}};
  });
  const JobReport report = job.finish();
  REQUIRE(causes_in(report) == Causes{"lock in tally on rank 0"});
  CHECK(lost_by(report) == Approx(1.5).epsilon(0.01));
}

TEST_CASE("threads that share one core are not told to share their work", "[agg][detectors]") {
  ObservedJob job(JobKind::kProgram, 1, 2);
  job.run_for(6s, [&](Run& run) {
    run.samples = {on_thread(0, job.line_in("solve"), 50ms), on_thread(1, job.line_in("solve"), 50ms)};
    run.own_losses = {{Metric::kWaitOmpBarrier, 50ms, job.call_in("step", "omp barrier")}, {Metric::kOffCpu, 25ms}};
  });
  CHECK(causes_in(job.finish()) == Causes{"off_cpu in solve on rank 0"});
}

}  // namespace
}  // namespace waitline::test
