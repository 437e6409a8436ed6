// The detectors of waits in MPI, each on a small job, with what it loses worked out by hand.
#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"

namespace waitline::test {
namespace {

using Doing = SimulatedJob::Doing;

TEST_CASE("ranks with the same work have no finding", "[agg][detectors]") {
  const auto jitter = [](SimulatedJob& job, std::uint32_t rank, std::uint32_t step) {
    job.work(rank, "solve", 100us * (combine(rank, step) % 40));
  };
  CHECK(in_steps(4, 100, jitter).watch({}).findings.empty());
}

TEST_CASE("a slow rank is told by what it does meanwhile", "[agg][detectors]") {
  const auto [doing, reason] =
      GENERATE(std::pair(Doing::kComputing, Reason::kMoreWork), std::pair(Doing::kSleeping, Reason::kBlocked),
               std::pair(Doing::kQueueing, Reason::kOffCpu));
  const JobReport report = in_steps(4, 60, [how = doing](SimulatedJob& job, std::uint32_t rank, std::uint32_t) {
                             if (rank == 2) job.work(rank, "assemble", 40ms, how);
                           }).watch({});
  REQUIRE(report.findings.size() == 1);
  const Finding& finding = report.findings[0];
  CHECK(finding.reason == reason);
  CHECK(finding.waits().causing == ranks_of({2}));
  CHECK(finding.waits().waiting == ranks_of({0, 1, 3}));
  CHECK(finding.waits().cause.place.function == (doing == Doing::kQueueing ? "solve" : "assemble"));
  CHECK(lost_by(report) == Approx(60 * 3 * 0.040).epsilon(0.01));
}

TEST_CASE("the steps of a large job go on while its findings are judged", "[agg][detectors]") {
  const SimulatedJob job = in_steps(1025, 8, [](SimulatedJob& own, std::uint32_t rank, std::uint32_t) {
    own.work(rank, "solve", 400ms);
    if (rank == 2) own.work(rank, "assemble", 200ms);
  });
  int steps_meanwhile = 0;
  const Spawn slowly = [&](const std::function<void()>& work) {
    return [&, work, left = 20](bool waits) mutable {
      const bool ends = waits || --left == 0;
      steps_meanwhile += ends ? 0 : 1;
      if (ends) work();
      return ends;
    };
  };
  const JobReport report = job.watch({.has_samples = false, .spawn = slowly});
  CHECK(steps_meanwhile > 20);
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].waits().causing == ranks_of({2}));
  CHECK(lost_by(report) == Approx(8 * 1024 * 0.2).epsilon(0.01));
}

TEST_CASE("a rank with more of everything is one finding with parts", "[agg][detectors]") {
  const JobReport report = in_steps(2, 60, [](SimulatedJob& job, std::uint32_t rank, std::uint32_t) {
                             for (const char* term : {"bonds", "angles", "charges", "walls"})
                               job.work(rank, term, rank == 0 ? 21ms : 10ms);
                           }).watch({});
  REQUIRE(report.findings.size() == 1);
  CHECK(lost_by(report) == Approx(60 * 0.044).epsilon(0.01));
  const std::vector<CausePart>& parts = report.findings[0].waits().cause.parts;
  REQUIRE(parts.size() >= 4);
  for (std::size_t index = 0; index < 4; ++index) CHECK(parts[index].share == Approx(0.25).margin(0.08));
}

TEST_CASE("ranks that are slow alike are one cause, though only the last is waited for", "[agg][detectors]") {
  const JobReport report = in_steps(8, 60, [](SimulatedJob& job, std::uint32_t rank, std::uint32_t) {
                             if (rank == 1 || rank == 5) job.work(rank, "refine", rank == 1 ? 40ms : 38ms);
                           }).watch({});
  CHECK(causes_in(report) == Causes{"more_work in refine on ranks 1, 5"});
}

TEST_CASE("two causes in turn are two findings, each with its own time and spell", "[agg][detectors]") {
  const std::uint32_t second_culprit = GENERATE(1U, 2U);
  const JobReport report = in_steps(4, 140, [&](SimulatedJob& job, std::uint32_t rank, std::uint32_t step) {
                             if (step < 80 && rank == 1) job.work(rank, "build_mesh", 50ms);
                             if (step % 9 == 0 && rank == (step >= 80 ? 1 : 2)) job.work(rank, "noise", 3ms);
                             if (step >= 80 && rank == second_culprit) job.work(rank, "write_state", 50ms);
                           }).watch({});
  REQUIRE(causes_in(report) == Causes{"more_work in build_mesh on rank 1",
                                      "more_work in write_state on rank " + std::to_string(second_culprit)});
  CHECK(lost_by(report, 0) == Approx(12).margin(0.6));
  CHECK(lost_by(report, 1) == Approx(9).margin(0.6));
  CHECK(seconds(report.findings[1].spells.at(0).from) == Approx(8).margin(0.6));
  CHECK(seconds(report.findings[0].spells.back().to) == Approx(8).margin(0.6));
  for (const Finding& finding : report.findings) {
    const Example& example = finding.example.value();
    CHECK((example.start >= finding.spells[0].from && example.end <= finding.spells[0].to));
    CHECK_FALSE(example.arrows.empty());
  }
}

TEST_CASE("a slow rank that changes each step is not told to share its work", "[agg][detectors]") {
  const JobReport report = in_steps(4, 80, [](SimulatedJob& job, std::uint32_t rank, std::uint32_t step) {
                             if (rank == step % 4) job.work(rank, "collide", 50ms);
                           }).watch({});
  CHECK(causes_in(report) == Causes{"slow_rank_varies in collide on ranks 0-3"});
  CHECK(lost_by(report) == Approx(12).epsilon(0.02));
}

TEST_CASE("ranks that work in single file are serialised", "[agg][detectors]") {
  const JobReport report = in_steps(4, 40, [](SimulatedJob& job, std::uint32_t rank, std::uint32_t) {
                             if (rank > 0) job.receive(rank, rank - 1, 20);
                             job.work(rank, "sweep", 40ms);
                             if (rank < 3) job.send(rank, rank + 1, 21);
                           }).watch({});
  REQUIRE(causes_in(report) == Causes{"serialised in sweep on ranks 0-3"});
  CHECK(seconds(report.findings[0].saving.value_or(Saving{}).if_removed) == Approx(40 * 3 * 0.040).epsilon(0.1));
}

TEST_CASE("a manager that only hands out work makes no worker slow", "[agg][detectors]") {
  SimulatedJob job(4);
  for (int task = 0; task < 80; ++task) {
    for (const std::uint32_t worker : {1, 2, 3}) {
      job.send(0, worker, 10);
      job.receive(worker, 0, 11);
      job.work(worker, "evaluate", 60ms);
      job.send(worker, 0, 12);
    }
    for (const std::uint32_t worker : {1, 2, 3}) job.receive(0, worker, 13);
  }
  job.finalize();
  CHECK(causes_in(job.watch({})) == Causes{"idle_ranks in evaluate on ranks 1-3"});
}

TEST_CASE("a neighbour that only passes a delay on is not blamed", "[agg][detectors]") {
  SimulatedJob job(6);
  std::vector<std::vector<std::uint32_t>> ring;
  for (std::uint32_t rank = 0; rank < 6; ++rank) ring.push_back({(rank + 1) % 6, (rank + 5) % 6});
  for (int step = 0; step < 80; ++step) {
    for (std::uint32_t rank = 0; rank < 6; ++rank) job.work(rank, "smooth", rank == 2 ? 80ms : 40ms);
    job.exchange(ring, 10);
  }
  job.finalize();
  const JobReport report = job.watch({});
  CHECK(causes_in(report) == Causes{"more_work in smooth on rank 2"});
  CHECK(report.findings.at(0).waits().waiting == ranks_of({0, 1, 3, 4, 5}));
}

TEST_CASE("another order of receiving is advised only if there is work to fill the wait", "[agg][detectors]") {
  const Duration work = GENERATE(0ms, 40ms);
  const JobReport report = in_steps(3, 60, [&](SimulatedJob& job, std::uint32_t rank, std::uint32_t) {
                             if (rank == 0) job.work(0, "prepare", 40ms);
                             if (rank < 2) return job.send(rank, 2, 20);
                             for (const std::uint32_t sender : {0, 1}) {
                               job.receive(2, sender, 21 + sender);
                               if (sender == 1) return;
                               job.work(2, "digest", work);
                             }
                           }).watch({});
  CHECK(std::ranges::count(report.findings, Reason::kWrongOrder, &Finding::reason) == (work > 0ns ? 1 : 0));
}

TEST_CASE("very many messages are a finding only if they are tiny", "[agg][detectors][large]") {
  const std::uint64_t bytes = GENERATE(8, 4096);
  const JobReport report = in_steps(2, 20, [&](SimulatedJob& job, std::uint32_t rank, std::uint32_t) {
                             job.message_bytes = bytes;
                             for (int message = 0; message < 25'000; ++message)
                               rank == 0 ? job.send(0, 1, 20) : job.receive(1, 0, 21);
                           }).watch({});
  REQUIRE(causes_in(report) == (bytes == 8 ? Causes{"tiny_messages in main on rank 0"} : Causes{}));
  if (bytes != 8) return;
  CHECK(report.findings[0].waits().where.line == 20);
  CHECK(lost_by(report) == Approx(20 * 25'000 * 2e-6).epsilon(0.05));
}

TEST_CASE("much waiting in pieces that are each too small is said", "[agg][detectors]") {
  SimulatedJob job(32);
  for (int step = 0; step < 20; ++step) {
    for (std::uint32_t phase = 0; phase < 16; ++phase) {
      for (std::uint32_t rank = 0; rank < 32; ++rank)
        job.work(rank, "phase_" + std::to_string(phase), rank == phase ? 20ms : 14ms);
      job.collective(Role::kBarrier, 10 + phase);
    }
  }
  job.finalize();
  const JobReport report = job.watch({});
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].reason == Reason::kNoSingleCause);
  CHECK(lost_by(report) == Approx(seconds(report.totals.waiting())).epsilon(0.05));
}

TEST_CASE("without samples, the stretch between two calls is named", "[agg][detectors]") {
  const JobReport report = in_steps(2, 60, [](SimulatedJob& job, std::uint32_t rank, std::uint32_t) {
                             if (rank == 1) job.work(rank, "assemble", 40ms);
                           }).watch({.has_samples = false});
  CHECK(causes_in(report) ==
        Causes{"more_work in between MPI_Allreduce at app.c:10 and MPI_Allreduce at app.c:10 on rank 1"});
}

TEST_CASE("a late sender is found after thousands of other call sites", "[agg][detectors]") {
  SimulatedJob job(2);
  for (std::uint32_t site = 0; site < 6000; ++site) job.collective(Role::kBarrier, 100 + site);
  for (int step = 0; step < 60; ++step) {
    job.work(0, "produce", 50ms);
    job.send(0, 1, 10);
    job.receive(1, 0, 11);
  }
  job.finalize();
  CHECK(causes_in(job.watch({})) == Causes{"more_work in produce on rank 0"});
}

}  // namespace
}  // namespace waitline::test
