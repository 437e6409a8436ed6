// Each rule of docs/metrics.md as a timeline, with the answer worked out by hand.
#include "tests/support/catch.hpp"
#include "tests/support/cluster.hpp"

namespace waitline::test {
namespace {

using enum Metric;
using Times = std::vector<TimeSum>;

Times by_rank(const Timeline& job, Metric metric) {
  Times times;
  for (const RankReport& rank : analyse(job).ranks) times.push_back(rank.metrics[metric]);
  return times;
}

/// Three ranks enter at 10, 40 and 25 ms, and leave at 50, 52 and 57 ms.
Timeline three_in(Role role, std::uint32_t root = 0, std::uint8_t rank_1_moves = kSendsBytes | kReceivesBytes) {
  Timeline job{3};
  job.rank(0).collective(role, 10ms, 50ms, {.root = root});
  job.rank(1).collective(role, 40ms, 52ms, {.root = root, .moves = rank_1_moves});
  job.rank(2).collective(role, 25ms, 57ms, {.root = root});
  return job;
}

TEST_CASE("a receive posted early waits until the send begins", "[agg][waits]") {
  Timeline job{2};
  job.rank(1).recv({0}, 10ms, 52ms);
  job.rank(0).send({.rank = 1, .bytes = 24}, 50ms, 51ms);
  CHECK(by_rank(job, kLateSender) == Times{0ms, 40ms});
  CHECK(analyse(job).traffic == Traffic{1, 24});
}

TEST_CASE("a wait ends with its call, even if skewed clocks put the send later", "[agg][waits]") {
  Timeline job{2};
  job.rank(1).recv({0}, 10ms, 20ms);
  job.rank(0).send({1}, 50ms, 51ms);
  CHECK(by_rank(job, kLateSender) == Times{0ms, 10ms});
}

TEST_CASE("a send waits for a receive that is posted within it", "[agg][waits]") {
  Timeline job{2};
  job.rank(0).send({1}, 10ms, 50ms);
  job.rank(0).send({1}, 60ms, 70ms);
  job.rank(0).send({1}, 80ms, 99ms, Role::kTimed);
  job.rank(1).recv({0}, 30ms, 50ms);
  job.rank(1).recv({0}, 70ms, 71ms);
  job.rank(1).recv({0}, 90ms, 99ms);
  CHECK(by_rank(job, kLateReceiver) == Times{20ms, 0ms});
}

TEST_CASE("a Sendrecv waits for its sender, and beyond that for its receiver", "[agg][waits]") {
  Timeline job{3};
  job.rank(0).sendrecv({1}, {2}, 10ms, 90ms);
  job.rank(2).send({0}, 30ms, 31ms);
  job.rank(1).recv({0}, 80ms, 90ms);
  CHECK(by_rank(job, kLateSender) == Times{20ms, 0ms, 0ms});
  CHECK(by_rank(job, kWaitSendrecv) == Times{50ms, 0ms, 0ms});
  CHECK(by_rank(job, kLateReceiver)[0] == 0ms);
}

TEST_CASE("a Waitall books its largest late sender and no late receiver, and a Test books neither", "[agg][waits]") {
  const Role role = GENERATE(Role::kWaitAll, Role::kPoll);
  Timeline job{3};
  RankTimeline& waiter = job.rank(0);
  waiter.wait({waiter.irecv({1}, 1ms), waiter.irecv({2}, 2ms), waiter.isend({1}, 3ms)}, 10ms, 90ms, role);
  job.rank(1).send({0}, 30ms, 31ms);
  job.rank(1).recv({0}, 80ms, 90ms);
  job.rank(2).send({0}, 45ms, 46ms);
  CHECK(by_rank(job, kLateSender)[0] == (role == Role::kWaitAll ? 35ms : 0ms));
  CHECK(by_rank(job, kWaitWaitallSend)[0] == (role == Role::kWaitAll ? 35ms : 0ms));
  CHECK(by_rank(job, kLateReceiver)[0] == 0ms);
}

TEST_CASE("receives pair in the order of posting, also behind a wildcard", "[agg][waits]") {
  Timeline job{2};
  job.rank(0).send({1}, 5ms, 6ms);
  job.rank(0).send({1}, 60ms, 61ms);
  const auto first = job.rank(1).irecv({.rank = 0, .any_source = true, .any_tag = true}, 1ms);
  const auto second = job.rank(1).irecv({0}, 2ms);
  job.rank(1).wait({second}, 10ms, 61ms);
  job.rank(1).wait({first}, 70ms, 71ms);
  CHECK(by_rank(job, kLateSender) == Times{0ms, 50ms});
  CHECK(by_rank(job, kLateSenderWrongOrder) == Times{0ms, 50ms});
}

TEST_CASE("a probe waits like a receive, and leaves the message", "[agg][waits]") {
  Timeline job{2};
  job.rank(1).probe({0}, 10ms, 41ms);
  job.rank(1).recv({0}, 42ms, 43ms);
  job.rank(0).send({1}, 40ms, 41ms);
  CHECK(by_rank(job, kLateSender) == Times{0ms, 30ms});
  CHECK(analyse(job).traffic.messages == 1);
  CHECK(analyse(job).losses == Losses{});
}

TEST_CASE("cancelled operations drop out", "[agg][waits]") {
  Timeline job{2};
  job.rank(0).cancel(job.rank(0).isend({1}, 1ms), 2ms);
  job.rank(0).send({1}, 40ms, 41ms);
  job.rank(1).cancel(job.rank(1).irecv({0}, 1ms), 2ms);
  job.rank(1).recv({0}, 10ms, 41ms);
  CHECK(by_rank(job, kLateSender) == Times{0ms, 30ms});
  CHECK(analyse(job).losses == Losses{});
}

TEST_CASE("only the last 100 late senders can turn out to be in the wrong order", "[agg][waits]") {
  Timeline job{2};
  job.rank(0).send({.rank = 1, .tag = 9}, 0ms, 0ms);
  for (int step = 1; step <= 150; ++step) {
    job.rank(1).recv({0}, step * 10ms, step * 10ms + 2ms);
    job.rank(0).send({1}, step * 10ms + 1ms, step * 10ms + 1ms);
  }
  job.rank(1).recv({.rank = 0, .tag = 9}, 2s, 2s);
  CHECK(by_rank(job, kLateSender)[1] == 150ms);
  CHECK(by_rank(job, kLateSenderWrongOrder)[1] == 100ms);
}

TEST_CASE("a half without a partner is counted, and holds up no other", "[agg][waits]") {
  Timeline job{2};
  job.rank(0).send({.rank = 1, .tag = 1}, 1ms, 2ms);
  job.rank(0).send({.rank = 1, .tag = 3}, 30ms, 31ms);
  job.rank(1).recv({.rank = 0, .tag = 2}, 1ms, 2ms);
  job.rank(1).recv({.rank = 0, .tag = 3}, 10ms, 31ms);
  CHECK(analyse(job).losses.unmatched == 2);
  CHECK(by_rank(job, kLateSender) == Times{0ms, 20ms});
}

TEST_CASE("in a barrier or all-to-all, all wait for the last", "[agg][waits]") {
  CHECK(by_rank(three_in(Role::kBarrier), kWaitBarrier) == Times{30ms, 0ms, 15ms});
  CHECK(by_rank(three_in(Role::kBarrier), kBarrierCompletion) == Times{0ms, 2ms, 7ms});
  CHECK(by_rank(three_in(Role::kAllToAll), kWaitNxN) == Times{30ms, 0ms, 15ms});
  CHECK(by_rank(three_in(Role::kAllToAll), kNxNCompletion) == Times{0ms, 2ms, 7ms});
  CHECK(by_rank(three_in(Role::kFinalize), kFinalizeWait) == Times{30ms, 0ms, 15ms});
  CHECK(by_rank(three_in(Role::kInit), kInitCompletion) == Times{0ms, 2ms, 7ms});
}

TEST_CASE("an all-to-all that one leaves before the last has come waits only for the last sender", "[agg][waits]") {
  Timeline job{3};
  job.rank(0).collective(Role::kAllToAll, 10ms, 30ms);
  job.rank(1).collective(Role::kAllToAll, 25ms, 28ms);
  job.rank(2).collective(Role::kAllToAll, 90ms, 91ms, {.moves = kReceivesBytes});
  CHECK(by_rank(job, kWaitNxN) == Times{15ms, 0ms, 0ms});
  CHECK(by_rank(job, kNxNCompletion) == Times{2ms, 0ms, 0ms});
}

TEST_CASE("rooted collectives and scans wait only for those who have data", "[agg][waits]") {
  CHECK(by_rank(three_in(Role::kOneToAll, 2), kLateBroadcast) == Times{15ms, 0ms, 0ms});
  CHECK(by_rank(three_in(Role::kOneToAll, 1, 0), kLateBroadcast) == Times{0ms, 0ms, 0ms});
  CHECK(by_rank(three_in(Role::kAllToOne), kEarlyReduce) == Times{30ms, 0ms, 0ms});
  CHECK(by_rank(three_in(Role::kAllToOne, 0, 0), kEarlyReduce) == Times{15ms, 0ms, 0ms});
  CHECK(by_rank(three_in(Role::kScan), kEarlyScan) == Times{0ms, 0ms, 15ms});
}

TEST_CASE("empty polls are waiting until the send begins, and the work between them is not", "[agg][waits]") {
  Timeline job{2};
  const auto request = job.rank(1).irecv({0}, 0ms);
  for (const Duration start : {10ms, 20ms, 30ms}) job.rank(1).wait({}, start, start + 4ms, Role::kPoll);
  job.rank(1).wait({request}, 40ms, 41ms, Role::kPoll);
  job.rank(0).send({1}, 31ms, 32ms);
  CHECK(analyse(job).totals[Metric::kWaitPoll] == 9ms);
}

TEST_CASE("a run of polls ends with its own thread's next call or with a gap, and not with another thread's call",
          "[agg][waits]") {
  const auto [between, waited] =
      GENERATE(table<Event, Duration>({{{.kind = EventKind::kCall, .thread = 1}, 8ms},
                                       {{.kind = EventKind::kCall, .role = Role::kPoll, .thread = 1}, 8ms},
                                       {{.kind = EventKind::kCall}, 4ms},
                                       {{.kind = EventKind::kGap}, 4ms}}));
  Timeline job{2};
  RankTimeline& poller = job.rank(1);
  poller.wait({}, 10ms, 14ms, Role::kPoll);
  Event& added = poller.events.emplace_back(between);
  added.enter = JobTime{15ms};
  added.exit = JobTime{16ms};
  added.site = poller.calls.back().site;
  added.flags = kLastOfCall;
  poller.wait({}, 20ms, 24ms, Role::kPoll);
  poller.recv({0}, 40ms, 41ms);
  poller.events.back().role = Role::kPoll;
  job.rank(0).send({1}, 31ms, 32ms);
  CHECK(analyse(job).totals[Metric::kWaitPoll] == waited);
}

TEST_CASE("members that disagree on the operation book nothing", "[agg][waits]") {
  Timeline job{2};
  job.rank(0).collective(Role::kBarrier, 10ms, 50ms);
  job.rank(1).collective(Role::kAllToAll, 40ms, 50ms);
  CHECK(analyse(job).totals.waiting() == 0ns);
  CHECK(analyse(job).losses.incomplete == 2);
}

}  // namespace
}  // namespace waitline::test
