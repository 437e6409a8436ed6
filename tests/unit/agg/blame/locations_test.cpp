#include "agg/blame/window.hpp"
#include "tests/support/catch.hpp"

namespace waitline {
namespace {

TEST_CASE("blame and the critical path go to the thread that was late, not to its rank's main one", "[agg][blame]") {
  constexpr SiteId kBarrier{1};
  constexpr SiteId kIdle{2};
  constexpr SiteId kSolve{3};
  constexpr SiteId kCall{4};
  const Location worker = location_of(WorldRank{0}, 3);
  Ledger ledger;
  const auto timeline = [&](Location location, SiteId region, Duration called, Duration returned) {
    Timeline made(location);
    made.add({.site = kBarrier}, ledger);
    made.add({.site = region, .kind = EventKind::kRegion}, ledger);
    made.add({JobTime{called}, JobTime{returned}, kCall}, ledger);
    return made;
  };
  std::array timelines{timeline(main_thread_of(WorldRank{0}), kIdle, 100ms, 100ms),
                       timeline(worker, kSolve, 100ms, 101ms),
                       timeline(main_thread_of(WorldRank{1}), kSolve, 10ms, 102ms)};
  timelines[2].waits.push_back({JobTime{10ms}, 90ms, JobTime{100ms}, worker, Metric::kLateSender});

  const Plan plan{.owners = block_owners(2, 1)};
  WindowCarryover carryover;
  Window window({.horizon = JobTime::max(), .history_level = History::kFinestLevel}, plan, kFirstAggregator, ledger,
                carryover);
  for (Timeline& one : timelines) window.add(one);
  std::vector<WindowMail> in(1);
  for (int round = 0; round <= Window::kRounds; ++round) {
    std::vector<WindowMail> out(1);
    window.play_round(round, in, out);
    in = std::move(out);
  }

  REQUIRE(ledger.table.blame.size() == 1);
  CHECK(ledger.table.blame[0].culprit == worker);
  CHECK(ledger.table.blame[0].path == kSolve);
  CHECK(ledger.by_rank[0][Metric::kDelayDirect] == 90ms);
  CHECK(ledger.by_site[raw(kSolve)].metrics[Metric::kCriticalPath] == 100ms);
  CHECK(ledger.by_site[raw(kIdle)].metrics[Metric::kCriticalPath] == 0ms);
}

}  // namespace
}  // namespace waitline
