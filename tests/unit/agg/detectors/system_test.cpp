// What jobs lose to the machine: input and output, memory, idle cores, and an abrupt end.
#include "exporters/text/finding_text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/observed_job.hpp"
#include "tests/support/programs.hpp"

namespace waitline::test {
namespace {

constexpr double kGigabyte = 1e9;

std::vector<std::string> sentences_in(const JobReport& report) {
  std::vector<std::string> sentences;
  for (const Finding& finding : report.findings) sentences.push_back(summary(finding, &report));
  return sentences;
}

TEST_CASE("time in input and output is a finding of its own only if all ranks have it", "[agg][detectors]") {
  const std::uint32_t writers = GENERATE(1, 4);
  ObservedJob job(JobKind::kProgram, 4);
  job.run_for(6s, [&](Run& run) {
    run.samples = {{.place = job.line_in("solve"), .time = 30ms}};
    if (raw(run.rank) >= writers) return;
    run.samples.push_back({.place = job.line_in("dump"), .time = 70ms, .blocked = true, .traits = Sample::kInIo});
    run.own_losses = {{Metric::kBlocked, 70ms}, {Metric::kBlockedInIo, 70ms}};
  });
  const JobReport report = job.finish();
  REQUIRE(causes_in(report) == (writers == 4 ? Causes{"all_in_io in dump on ranks 0-3"} : Causes{}));
  if (writers == 4) CHECK(seconds(report.findings[0].saving.value().if_removed) == Approx(4.2).epsilon(0.01));
}

TEST_CASE("any job's rank is warned of memory that keeps growing, but not of one large allocation",
          "[agg][detectors]") {
  ObservedJob job(JobKind::kMpi, 3);
  const auto memory_of = [&](std::uint32_t rank) {
    return rank == 2 ? 4 + 0.3 * seconds(job.elapsed()) : rank == 1 && job.elapsed() > 2s ? 8 : 1;
  };
  job.run_for(5s, [&](Run& run) {
    run.gauges = {{GaugeKind::kMemory, memory_of(raw(run.rank)) * kGigabyte},
                  {GaugeKind::kMemoryLimit, 10 * kGigabyte}};
  });
  CHECK(sentences_in(job.report()) == Causes{"Memory is about to run out on rank 2: 5.47 GB of 10 GB."});
  job.run_for(1s, [&](Run& run) { run.gauges = {{GaugeKind::kMemory, kGigabyte}}; });
  CHECK_FALSE(job.report().findings.at(0).active);
  CHECK(job.cluster.coordinator.take_news().size() == 2);
}

/// A kernel with four cores and 10 GB, whose cells stand at their line 3.
class Notebook : public ObservedJob {
 public:
  Notebook() : ObservedJob(JobKind::kKernel) {}

  void run_cell(Duration length, const std::vector<Gauge>& readings) {
    cell = {.number = cell.number + 1, .execution_count = cell.number + 1, .began = elapsed()};
    state.stack = {{"<module>", "", cell.number, 3}};
    go_on(length, readings);
  }

  void go_on(Duration length, const std::vector<Gauge>& readings) {
    run_for(length, [&](Run& run) {
      cell.time += kTick;
      run.kernel = {{state, {cell}}};
      run.gauges = readings;
      run.gauges.insert(run.gauges.end(), {{GaugeKind::kCoreLimit, 4}, {GaugeKind::kMemoryLimit, 10 * kGigabyte}});
    });
  }

  Cell cell;
  KernelState state;
};

TEST_CASE("a cell that leaves cores idle is told why", "[agg][detectors]") {
  using enum GaugeKind;
  const auto [readings, sentence] = GENERATE(table<std::vector<Gauge>, std::string>({
      {{{kCores, 1}}, "Cell 1 keeps only one of 4 cores busy, mostly at cell 1, line 3."},
      {{{kCores, 0.3}}, "Cell 1 gets only 30 % of a core at cell 1, line 3, though it is ready to run."},
      {{{kAsleep, 1}}, "Cell 1 waits at cell 1, line 3 instead of computing."},
      {{{kAsleep, 1}, {kCores, 2}, {kWorkerCores, 2}, {kPoolWorkers, 2}, {kBusyWorkers, 2}},
       "Cell 1 waits at cell 1, line 3 for its workers, which use 2.0 of 4 cores."},
      {{{kCores, 3.8}}, ""},
      {{{kAsleep, 1}, {kCores, 3.8}, {kWorkerCores, 3.8}}, ""},
      {{{kAsleep, 1}, {kGpuUse, 0.9}}, ""},
      // A pool that is large enough, but uneven, is the matter of another detector.
      {{{kAsleep, 1}, {kCores, 1}, {kWorkerCores, 1}, {kPoolWorkers, 4}, {kBusyWorkers, 1}}, ""},
  }));
  Notebook notebook;
  notebook.run_cell(4900ms, readings);
  CHECK(notebook.report().findings.empty());
  notebook.go_on(3100ms, readings);
  REQUIRE(sentences_in(notebook.report()) == (sentence.empty() ? Causes{} : Causes{sentence}));
  if (!sentence.empty()) CHECK(notebook.report().findings[0].lost == 8s);
}

TEST_CASE("each cell has its own finding, a shortage of memory outlasts its cell, and a kill comes first",
          "[agg][detectors]") {
  const std::vector<Gauge> readings{{GaugeKind::kCores, 1}, {GaugeKind::kMemory, 9.5 * kGigabyte}};
  Notebook notebook;
  notebook.run_cell(6s, readings);
  notebook.cell.memory_taken = 9'000'000'000;
  notebook.cell.memory_line = {"load", "", 1, 2};
  notebook.go_on(1s, readings);
  notebook.run_cell(6s, readings);
  CHECK(sentences_in(notebook.report()) ==
        Causes{"Memory is about to run out: 9.5 GB of 10 GB. Much of it was taken in load (cell 1, line 2).",
               "Cell 2 keeps only one of 4 cores busy, mostly at cell 2, line 3.",
               "Cell 1 kept only one of 4 cores busy, mostly at cell 1, line 3."});

  notebook.state.fate = KernelFate::kOutOfMemory;
  notebook.cell.state = CellState::kKilled;
  notebook.go_on(100ms, {});
  const JobReport report = notebook.finish();
  CHECK(report.state == JobState::kAborted);
  CHECK(std::ranges::count(report.findings, true, &Finding::active) == 1);
  CHECK(report.findings.at(0).id == 4);
  CHECK_THAT(sentences_in(report).at(0), Catch::StartsWith("The kernel was killed, with 9.5 GB of 10 GB in use.") &&
                                             Catch::EndsWith("It was last seen at cell 2, line 3."));
}

TEST_CASE("tiny calls on files count once, even if their code is known late", "[agg][detectors]") {
  ObservedJob job(JobKind::kProgram);
  for (const bool has_samples : {false, true}) {
    job.run_for(3s, [&](Run& run) {
      const Sample cause{
          .place = job.line_in("write_cell"), .time = 90ms, .traits = Sample::kStandIn, .cause_of = LossKind::kSmallIo};
      if (has_samples) run.samples = {cause};
      run.own_losses = {{Metric::kInFileCalls, 90ms}};
      run.holdups = {{.kind = LossKind::kSmallIo, .lost = 90ms}};
    });
  }
  const JobReport report = job.finish();
  REQUIRE(causes_in(report) == Causes{"small_io in write_cell on rank 0"});
  CHECK(lost_by(report) == Approx(5.4).epsilon(0.05));
}

}  // namespace
}  // namespace waitline::test
