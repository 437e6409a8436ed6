#include "agg/runtime/checkpoints/checkpoint_file.hpp"
#include "exporters/call_places.hpp"
#include "exporters/text/note_text.hpp"
#include "exporters/text/text_report.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cluster.hpp"

namespace waitline::test {
namespace {

using Catch::Matchers::Contains;

Run status_of(std::uint32_t rank, Duration until, Duration in_mpi, bool finalized = true, bool ended = false) {
  const JobTime end{1s + until};
  return {.rank = WorldRank{rank}, .status = RankStatus{end, JobTime{}, JobTime{1s}, end, in_mpi, 0, finalized, ended}};
}

Announcement from_node(const std::string& node, std::uint32_t rank, bool closed) {
  return {.job = {.key = kJob, .id = "job", .ranks = 2},
          .source = SourceId{rank},
          .node = node,
          .ranks = {WorldRank{rank}},
          .closed = closed};
}

TEST_CASE("a new collector with a rank that has ended is told that it has another job", "[agg][results]") {
  Cluster cluster({});
  cluster.open(2);
  cluster.read(status_of(0, 10s, 2s, true, true));
  cluster.step();
  Announcement later = from_node("a", 0, false);
  later.source = SourceId{77};
  CHECK(cluster.coordinator.hear(later, cluster.now) == Coordinator::Standing::kKeyIsTaken);
  later.ranks = {WorldRank{1}};
  CHECK(cluster.coordinator.hear(later, cluster.now) == Coordinator::Standing::kRunning);
}

TEST_CASE("the efficiencies are POP's", "[agg][results]") {
  Cluster cluster({});
  cluster.open(2);
  cluster.read(status_of(0, 10s, 2s));
  cluster.read(status_of(1, 10s, 6s));
  const JobReport report = cluster.finish();
  CHECK(report.efficiency.value().load_balance == Approx(0.75));
  CHECK(report.efficiency.value().communication == Approx(0.8));
  CHECK(report.efficiency.value().parallel() == Approx(0.6));
  CHECK(report.elapsed == 11s);
  CHECK(report.state == JobState::kFinished);
}

TEST_CASE("sums over ranks are right beyond 292 years, in a checkpoint too", "[agg][results]") {
  constexpr std::uint32_t kManyRanks = 1024;
  constexpr Duration kStep = 30 * 24h;
  constexpr int kSteps = 10;
  Timeline job(kManyRanks);
  Cluster cluster({});
  cluster.open(kManyRanks);
  for (std::uint32_t rank = 0; rank < kManyRanks; ++rank) {
    job.rank(rank).collective(Role::kBarrier, 1s, 1s);
    for (int step = 0; step < kSteps; ++step)
      job.rank(rank).collective(Role::kBarrier, 1s + step * kStep + (rank == 1 ? kStep : kStep / 4),
                                1s + (step + 1) * kStep);
    Run run = status_of(rank, kSteps * kStep, rank == 1 ? 0ns : kSteps * kStep * 3 / 4);
    run.events = job.rank(rank).events;
    cluster.read(std::move(run));
  }
  const JobReport report = cluster.finish();
  const auto waited = Approx((kManyRanks - 1) * 0.75 * kSteps * seconds(kStep));
  CHECK(seconds(report.totals.waiting()) == waited);
  CHECK(seconds(report.ranks[1].metrics[Metric::kDelayDirect]) == waited);
  CHECK(seconds(call_places(report).at(0).totals.metrics.waiting()) == waited);
  CHECK_THAT(text_report(report), Contains("75 % waiting in MPI, 25 % outside MPI"));
  TimeSum lost{};
  for (const Finding& finding : report.findings) lost += finding.lost;
  CHECK(seconds(lost) == waited);

  const SavedPart saved =
      load_part(store_part(cluster.coordinator.records(), cluster.aggregators.front()), kCheckpointVersion);
  const JobReport restored = saved.jobs.at(kJob)->report(cluster.now, Detail::kFull);
  CHECK(seconds(restored.ranks[1].metrics[Metric::kDelayDirect]) == waited);
  CHECK(seconds(call_places(restored).at(0).totals.metrics.waiting()) == waited);
}

TEST_CASE("a rank whose news is old is left out of the efficiency, not counted as idle", "[agg][results]") {
  Cluster cluster({});
  cluster.open(2);
  cluster.read(status_of(0, 60s, 6s, false));
  cluster.read(status_of(1, 10s, 1s, false));
  cluster.step();
  CHECK(cluster.report().efficiency.value().parallel() == Approx(0.9));
  CHECK_THAT(describe(cluster.report().notes.at(0)), Contains("leaves out rank 1"));
}

TEST_CASE("a job ends when its collectors have closed, and is forgotten a while later", "[agg][results]") {
  Cluster cluster({.keep_ended = 1min});
  cluster.coordinator.hear(from_node("a", 0, false), cluster.now);
  cluster.coordinator.hear(from_node("b", 1, false), cluster.now);
  cluster.step();
  cluster.read(status_of(0, 1s, 0s));
  cluster.read(status_of(1, 1s, 0s, false, true));
  cluster.coordinator.hear(from_node("a", 0, true), cluster.now);
  cluster.step(5s);
  CHECK(cluster.report().state == JobState::kRunning);
  CHECK_THAT(describe(cluster.report().notes.at(0)), Contains("on b has been silent for 5 s") && Contains("rank 1"));

  cluster.coordinator.hear(from_node("b", 1, true), cluster.now);
  cluster.step();
  CHECK(cluster.report().state == JobState::kAborted);
  CHECK(cluster.report().notes == std::vector<Note>{{NoteKind::kNoFinalize, {WorldRank{1}}}});
  CHECK(describe(cluster.report().notes.at(0)) == "MPI_Finalize was not seen on rank 1.");
  CHECK(cluster.coordinator.hear(from_node("b", 1, false), cluster.now) == Coordinator::Standing::kEnded);
  cluster.step(61s);
  CHECK(cluster.job_ids().empty());

  // A collector that has missed its farewell does not bring the job back, empty.
  CHECK(cluster.coordinator.hear(from_node("b", 1, true), cluster.now) == Coordinator::Standing::kEnded);
  CHECK(cluster.job_ids().empty());
}

TEST_CASE("a rank that was never seen is named", "[agg][results]") {
  Cluster cluster({});
  cluster.open(4);
  cluster.read(status_of(1, 1s, 0s));
  const JobReport report = cluster.finish();
  CHECK(report.ranks_seen() == 1);
  CHECK_THAT(describe(report.notes.at(0)), Contains("Nothing was seen of ranks 0, 2-3"));
}

TEST_CASE("jobs with the same id stay apart", "[agg][results]") {
  Cluster cluster({});
  cluster.open(2, JobKey{1}, "7");
  cluster.open(3, JobKey{2}, "7");
  CHECK(cluster.job_ids() == std::vector<std::string>{"7", "7-2"});
  CHECK(cluster.report("7-2").job.ranks == 3);
}

TEST_CASE("a batch that names a rank outside its job is refused whole, and counted", "[agg][results]") {
  Cluster cluster({});
  cluster.open(2);
  Timeline job{3};
  job.rank(0).send({1}, 1ms, 2ms);
  job.rank(0).send({2}, 3ms, 4ms);
  Batch batch{.job = kJob,
              .stamp = cluster.coordinator.plan(kJob)->stamp,
              .number = 1,
              .runs = {{WorldRank{0}, 0, job.rank(0).events}}};
  CHECK_FALSE(cluster.aggregators[0].accept(batch));
  CHECK(cluster.finish().analysed == 0);
  CHECK(cluster.coordinator.health().refused.malformed == 1);
}

}  // namespace
}  // namespace waitline::test
