// Delay costs and the critical path, worked out by hand.
#include "tests/support/catch.hpp"
#include "tests/support/cluster.hpp"

namespace waitline::test {
namespace {

double milliseconds(const JobReport& report, Metric metric, const std::string& region) {
  const auto found = report.sites.find(region_site(region).id);
  return found == report.sites.end() ? 0 : 1e3 * seconds(found->second.totals.metrics[metric]);
}

/// Rank 0 works 100 ms longer than the others, and each hands on to the next.
void add_pipeline(Timeline& job, Duration start) {
  for (std::uint32_t rank = 0; rank < job.size(); ++rank) {
    RankTimeline& own = job.rank(rank);
    own.region("common", start);
    if (rank == 0) own.region("slow", start + 10ms);
    if (rank > 0) own.recv({rank - 1}, start + 10ms, start + 110ms + rank * 1us);
    if (rank + 1 < job.size()) own.send({rank + 1}, start + 110ms + rank * 1us, start + 110ms + (rank + 1) * 1us);
    own.collective(Role::kBarrier, start + 110ms + job.size() * 1us, start + 120ms);
  }
}

TEST_CASE("a delay is blamed on its first cause, not on the ranks that pass it on", "[agg][blame]") {
  Timeline job{4};
  add_pipeline(job, 0ms);
  const JobReport report = analyse(job);
  CHECK(milliseconds(report, Metric::kDelayDirect, "slow") == Approx(100).margin(0.01));
  CHECK(milliseconds(report, Metric::kDelayIndirect, "slow") == Approx(200).margin(0.01));
  CHECK(milliseconds(report, Metric::kDelayDirect, "common") == Approx(0).margin(0.01));
  CHECK(report.ranks[1].metrics[Metric::kDelayDirect] < 10us);
  CHECK(milliseconds(report, Metric::kCriticalPath, "slow") == Approx(100).margin(0.01));
  CHECK(milliseconds(report, Metric::kCriticalPath, "common") == Approx(10).margin(0.01));
}

TEST_CASE("only the time by which the culprit exceeds the waiter is blamed", "[agg][blame]") {
  Timeline job{2};
  job.rank(0).region("hottest", 0ms);
  job.rank(0).region("differs", 100ms);
  job.rank(0).collective(Role::kBarrier, 140ms, 141ms);
  job.rank(1).region("hottest", 0ms);
  job.rank(1).region("differs", 100ms);
  job.rank(1).collective(Role::kBarrier, 110ms, 141ms);
  const JobReport report = analyse(job);
  CHECK(milliseconds(report, Metric::kDelayDirect, "differs") == Approx(30));
  CHECK(milliseconds(report, Metric::kDelayDirect, "hottest") == 0);
}

TEST_CASE("a collective synchronises only the members of its communicator", "[agg][blame]") {
  const std::uint32_t partner = GENERATE(1, 2);
  Timeline job{3};
  job.rank(0).region("before", 0ms);
  job.rank(0).collective(Role::kBarrier, 30ms, 30ms + 1ns, {.members = {0, partner}});
  job.rank(0).region("after", 30ms + 1ns);
  job.rank(0).send({1}, 40ms, 41ms);
  job.rank(1).region("idle", 0ms);
  job.rank(partner).collective(Role::kBarrier, 0ms, 30ms + 1ns, {.members = {0, partner}});
  job.rank(1).recv({0}, partner == 1 ? 30ms + 1ns : 0ms, 41ms);
  const JobReport report = analyse(job);
  CHECK(milliseconds(report, Metric::kDelayDirect, "before") == Approx(partner == 1 ? 30 : 60).margin(0.01));
  CHECK(milliseconds(report, Metric::kDelayDirect, "after") == Approx(10).margin(0.01));
}

TEST_CASE("a delay that builds up over thousands of calls is blamed in full", "[agg][blame]") {
  Timeline job{2};
  for (int step = 0; step < 3000; ++step) {
    job.rank(0).region("a", step * 4ms);
    job.rank(0).region("b", step * 4ms + 1ms);
  }
  job.rank(0).send({1}, 12s, 12001ms);
  job.rank(1).recv({0}, 0s, 12001ms);
  const JobReport report = analyse(job);
  CHECK(milliseconds(report, Metric::kDelayDirect, "a") == Approx(3000));
  CHECK(milliseconds(report, Metric::kDelayDirect, "b") == Approx(9000));
}

TEST_CASE("windows that cut through chains of waits lose none of their cost", "[agg][blame]") {
  const std::uint32_t aggregators = GENERATE(1, 3);
  const Duration offset = GENERATE(0us, 110'002us, 60'000us);
  Timeline job{6};
  for (int step = 0; step < 100; ++step) add_pipeline(job, step * 120ms);
  Cluster cluster({.aggregators = aggregators, .window_bytes = 0, .is_archive = true});
  cluster.open(6);
  std::vector<std::size_t> read(6);
  for (JobTime horizon{offset}; horizon < JobTime{13s}; horizon += 360ms) {
    for (std::uint32_t rank = 0; rank < 6; ++rank) {
      Run run{WorldRank{rank}, read[rank]};
      for (const auto& events = job.rank(rank).events;
           read[rank] < events.size() && events[read[rank]].exit < horizon + 400ms;)
        run.events.push_back(events[read[rank]++]);
      cluster.read(run);
    }
    cluster.step();
    cluster.coordinator.note_read(kJob, horizon);
    cluster.step();
  }
  CHECK(milliseconds(cluster.report(), Metric::kDelayDirect, "slow") > 9000);
  const JobReport report = cluster.finish();
  CHECK(milliseconds(report, Metric::kDelayDirect, "slow") == Approx(10'000).epsilon(1e-3));
  CHECK(milliseconds(report, Metric::kDelayIndirect, "slow") == Approx(40'000).epsilon(1e-3));
}

TEST_CASE("overlap is the time outside MPI with a request open", "[agg][blame]") {
  Timeline job{2};
  job.rank(0).send({1}, 1ms, 2ms);
  job.rank(1).region("work", 0ms);
  const auto request = job.rank(1).irecv({0}, 5ms);
  job.rank(1).events.back().flags |= kRequestsOpen;
  job.rank(1).wait({request}, 25ms, 26ms);
  job.rank(1).region("end", 50ms);
  CHECK(analyse(job).totals[Metric::kOverlap] == 20ms);
}

TEST_CASE("blame does not depend on the aggregators, their plans or the order of arrival", "[agg][blame]") {
  const int seed = GENERATE(range(0, seeds(24)));
  CAPTURE(seed);
  Dice dice(seed);
  const Timeline job = random_job(dice, 4 + dice.below(6), 25);
  const JobReport alone = analyse(job);
  const JobReport spread = simulate(streams_of(job), dice, {2 + dice.below(5), true, true});
  REQUIRE(alone.totals[Metric::kDelayDirect] > 0ns);
  for (const auto& [site, entry] : alone.sites) {
    for (const Metric metric : {Metric::kDelayDirect, Metric::kDelayIndirect, Metric::kCriticalPath}) {
      const auto other = spread.sites.find(site);
      const TimeSum found = other == spread.sites.end() ? 0ns : other->second.totals.metrics[metric];
      REQUIRE(std::chrono::abs(found - entry.totals.metrics[metric]) <= 16ns);
    }
  }
}

}  // namespace
}  // namespace waitline::test
