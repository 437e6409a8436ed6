// Probes that came to a running job, while some messages were in flight.
#include "collectors/node/aligner.hpp"

#include "tests/support/catch.hpp"
#include "tests/support/cluster.hpp"

namespace waitline::test {
namespace {

/// Passes the streams through an aligner in turns of 50 ms, and analyses them.
JobReport analyse_aligned(const Timeline& job) {
  Aligner aligner;
  Cluster cluster({});
  cluster.open(job.size());
  std::vector<std::size_t> read(job.size());
  for (JobTime now{}; now < JobTime{2s}; now += 50ms) {
    std::vector<Run> runs;
    for (std::uint32_t rank = 0; rank < job.size(); ++rank) {
      Run& run = runs.emplace_back(Run{WorldRank{rank}, read[rank], {}, RankStatus{.observed = now}});
      for (const auto& events = job.rank(rank).events; read[rank] < events.size() && events[read[rank]].exit < now;)
        run.events.push_back(events[read[rank]++]);
    }
    aligner.align(runs);
    for (const Run& run : runs) cluster.read(run);
  }
  return cluster.finish();
}

TEST_CASE("whichever end was watched first, each message is paired with the send that has its number",
          "[collectors][node]") {
  const int sender_from = GENERATE(0, 3, 7);
  const int receiver_from = GENERATE(0, 5);
  Timeline job{2};
  for (int step = 0; step < 100; ++step) {
    if (step >= sender_from) job.rank(0).send({.rank = 1, .bytes = 1000U + step}, step * 10ms + 4ms, step * 10ms + 5ms);
    if (step >= receiver_from) job.rank(1).recv({0}, step * 10ms, step * 10ms + 6ms);
  }
  const JobReport report = analyse_aligned(job);
  const std::uint64_t paired = report.traffic.messages;
  CHECK(paired > 70);
  CHECK(report.traffic.bytes == paired * (2199 - paired) / 2);
  CHECK(report.totals[Metric::kLateSender] == paired * 4ms);
  CHECK(report.losses == Losses{});
}

TEST_CASE("a channel whose receives never block stays unpaired", "[collectors][node]") {
  Timeline job{2};
  for (int step = 0; step < 100; ++step) {
    job.rank(0).send({1}, step * 10ms, step * 10ms + 1ms);
    job.rank(1).recv({0}, step * 10ms + 5ms, step * 10ms + 6ms);
  }
  CHECK(analyse_aligned(job).traffic.messages == 0);
}

TEST_CASE("where tags never repeat, each message is paired with the send that has its tag", "[collectors][node]") {
  const int sender_from = GENERATE(0, 7);
  const int receiver_from = GENERATE(0, 5);
  const Duration wait = GENERATE(Duration{4ms}, Duration{});
  Timeline job{2};
  for (int step = 0; step < 100; ++step) {
    if (step >= sender_from)
      job.rank(1).send({.rank = 0, .tag = step, .bytes = 1000U + step}, step * 10ms + wait, step * 10ms + 5ms);
    if (step >= receiver_from) job.rank(0).recv({.rank = 1, .tag = step}, step * 10ms, step * 10ms + 6ms);
  }
  const JobReport report = analyse_aligned(job);
  const std::uint64_t paired = report.traffic.messages;
  CHECK(paired > 70);
  CHECK(report.traffic.bytes == paired * (2199 - paired) / 2);
  CHECK(report.totals[Metric::kLateSender] == paired * wait);
  CHECK(report.losses == Losses{});
}

TEST_CASE("collectives line up at an operation that all were in together", "[collectors][node]") {
  Timeline job{2};
  for (int step = 0; step < 100; ++step) {
    job.rank(0).collective(Role::kBarrier, step * 10ms, step * 10ms + 6ms);
    if (step >= 3) job.rank(1).collective(Role::kBarrier, step * 10ms + 5ms, step * 10ms + 6ms);
  }
  const JobReport report = analyse_aligned(job);
  CHECK(report.totals[Metric::kWaitBarrier] == 90 * 5ms);
  CHECK(report.losses == Losses{});
}

}  // namespace
}  // namespace waitline::test
