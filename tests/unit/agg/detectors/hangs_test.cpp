// Which open calls make a deadlock, and which only look like one.
#include "agg/detectors/diagnosis.hpp"
#include "exporters/text/note_text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"

namespace waitline::test {
namespace {

constexpr std::uint32_t kAny = raw(kAnyPeer);
constexpr std::uint64_t kChannel = Envelope{1, 0, {}}.channel();

Need from(std::uint32_t rank, bool met = false) { return {Awaits::kSender, kChannel, rank, 0, met}; }
Need to(std::uint32_t rank) { return {Awaits::kReceiver, kChannel, rank}; }
Activity in(Role role, std::vector<Need> needs) { return {.calls = {{SiteId{1}, role, 0, {}, std::move(needs)}}}; }
Activity receiving(std::uint32_t rank) { return in(Role::kWaitingReceive, {from(rank)}); }
Activity meeting(std::uint32_t members, Role role = Role::kBarrier) {
  return in(role, {{Awaits::kMembers, 9, 0, members}});
}
const Activity kComputing{};  // NOLINT(bugprone-throwing-static-initialization): it is empty

std::optional<Finding> hang_of(const std::vector<Activity>& job, Duration since = 5s, bool lost_events = false) {
  OpenCalls open_calls(static_cast<std::uint32_t>(job.size()));
  const Statuses statuses(job.size(), RankStatus{.observed = JobTime{since}});
  for (std::uint32_t rank = 0; rank < job.size(); ++rank)
    open_calls.add({WorldRank{rank}, JobTime{since}, {}, job[rank]});
  for (int look = 0; look < 2; ++look) open_calls.update(statuses);
  return diagnose(
      HangEvidence{open_calls, statuses, RankProfiles(job.size()), {}, JobTime{since}, {}, 10s, true, lost_events});
}

Ranks cycle_of(const std::vector<Activity>& job) {
  const std::optional<Finding> hang = hang_of(job);
  return hang && hang->reason == Reason::kDeadlock ? hang->waits().causing : Ranks{};
}

TEST_CASE("a cycle of calls is a deadlock, and those behind it are only victims", "[agg][detectors]") {
  CHECK(cycle_of({receiving(1), receiving(0), receiving(0), meeting(4)}) == ranks_of({0, 1}));
  CHECK(hang_of({receiving(1), receiving(0), receiving(0), kComputing})->waits().waiting == ranks_of({0, 1, 2}));
  CHECK(cycle_of({in(Role::kWaitingSend, {to(1)}), in(Role::kWaitingSend, {to(0)})}) == ranks_of({0, 1}));
  CHECK(cycle_of({receiving(1), meeting(3), meeting(3)}) == ranks_of({0, 1}));
  CHECK(cycle_of({receiving(0)}) == ranks_of({0}));
  CHECK(cycle_of({meeting(2), meeting(2, Role::kAllToAll)}) == ranks_of({0, 1}));
}

TEST_CASE("a long transfer is no deadlock", "[agg][detectors]") {
  CHECK_FALSE(hang_of({in(Role::kWaitingSend, {to(1)}), receiving(0)}));
  CHECK_FALSE(hang_of({receiving(1), in(Role::kWaitAll, {from(0, true)})}));
  Activity posted = receiving(0);
  posted.calls[0].needs[0].channel_or_comm += 1;
  CHECK(hang_of({in(Role::kWaitingSend, {to(1)}), posted}));
  posted.posted.push_back({1, kAnyTag, kAnyPeer});
  CHECK_FALSE(hang_of({in(Role::kWaitingSend, {to(1)}), posted}));
  CHECK_FALSE(hang_of({meeting(2), meeting(2)}));
}

TEST_CASE("Waitall needs every peer; Waitany, wildcards and threads need one", "[agg][detectors]") {
  CHECK(cycle_of({in(Role::kWaitAll, {from(1), from(2)}), receiving(0), kComputing}) == ranks_of({0, 1}));
  CHECK_FALSE(hang_of({in(Role::kWaitAny, {from(1), from(2)}), receiving(0), kComputing}));
  CHECK_FALSE(hang_of({receiving(kAny), receiving(0), kComputing}));
  CHECK(cycle_of({receiving(kAny), receiving(0)}) == ranks_of({0, 1}));
  Activity threaded = receiving(1);
  threaded.others = OtherCallers::kCertain;
  CHECK_FALSE(hang_of({threaded, receiving(0)}));
}

TEST_CASE("an unreceived send beside another request may just be buffered", "[agg][detectors]") {
  CHECK_FALSE(hang_of({in(Role::kWaitAll, {to(1), from(2)}), meeting(3), kComputing}));
}

TEST_CASE("where something is unknown, a cycle is called a stall, with the reason", "[agg][detectors]") {
  const std::optional<Finding> with_gap = hang_of({receiving(1), receiving(0)}, 5s, true);
  CHECK(with_gap->reason == Reason::kStall);
  CHECK_THAT(describe(with_gap->caveat.value()), Catch::Contains("events were lost"));
  Activity threaded = receiving(1);
  threaded.others = OtherCallers::kPossible;
  CHECK_THAT(describe(hang_of({threaded, receiving(0)})->caveat.value()), Catch::Contains("another thread on rank 0"));
}

TEST_CASE("it is a stall once all have waited long enough for a rank outside MPI", "[agg][detectors]") {
  const std::vector job{receiving(1), receiving(2), kComputing};
  CHECK_FALSE(hang_of(job, 9s));
  CHECK(hang_of(job, 11s)->reason == Reason::kStall);
  CHECK(hang_of(job, 11s)->waits().causing == ranks_of({2}));
  CHECK_FALSE(hang_of({kComputing, kComputing}, 11s));
  CHECK_FALSE(hang_of({receiving(1), receiving(0)}, 1s));
}

}  // namespace
}  // namespace waitline::test
