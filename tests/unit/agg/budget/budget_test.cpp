#include "agg/budget/extrapolation.hpp"
#include "tests/support/catch.hpp"

namespace waitline::test {
namespace {

constexpr Duration kBudgetStep = 100ms;
constexpr JobTime kBudgetStart{1000s};

/// A job with a budget of 2 %, and what reading its calls has cost so far.
struct Spending {
  void go_on(Duration length, double cost) {
    for (const JobTime end = now + length; now < end; now += kBudgetStep) {
      const Pause before = budget.pause();
      budget.follow(0.02, cost, now);
      // No collector may hear of a change too late.
      if (budget.pause().from != before.from) REQUIRE(budget.pause().from > now + 1s);
      if (budget.pause().until != before.until) REQUIRE(budget.pause().until > now + 1s);
      const Duration unread = budget.pause().overlap(now, now + kBudgetStep);
      paused += unread;
      spent += cost * seconds(kBudgetStep - unread);
    }
  }

  Budget budget;
  JobTime now = kBudgetStart;
  Duration paused{};
  double spent = 0;
};

TEST_CASE("a flood of any strength stays within the budget, and uses much of it") {
  for (const double cost : {0.021, 0.05, 0.15, 0.6}) {
    Spending job;
    job.go_on(1h, cost);
    CHECK(job.spent < 0.02 * 3600);
    CHECK(job.spent > 0.01 * 3600);
  }
}

TEST_CASE("a job within the budget is never paused, nor is a burst that it has saved for") {
  Spending job;
  job.go_on(1h, 0.019);
  job.go_on(5min, 0.001);
  job.go_on(6s, 0.1);
  job.go_on(1min, 0.001);
  CHECK(job.paused == 0ns);
}

TEST_CASE("a pause ends soon after its flood") {
  Spending job;
  job.go_on(10s, 0.5);
  REQUIRE(job.budget.pause().until > job.now + 1min);
  job.go_on(2s, 0);
  CHECK(job.budget.pause().until < job.now);
}

TEST_CASE("the estimates of pauses make up a steady job's totals") {
  Spending job;
  Extrapolation extrapolation;
  TimeSum waited{};
  TimeSum blocked{};
  std::uint64_t messages = 0;
  const auto count = [&](const Ledger& ledger) {
    ledger.by_rank.for_each([&](std::uint64_t, const MetricTimes& times) {
      waited += times[Metric::kLateSender];
      blocked += times[Metric::kBlocked];
    });
    messages += ledger.matched.messages;
  };
  while (job.now < kBudgetStart + 200s) {
    const Duration before = job.paused;
    job.go_on(kBudgetStep, 0.1);
    const Duration read = kBudgetStep - (job.paused - before);
    Ledger ledger{.matched = {static_cast<std::uint64_t>(read / 10us), 0}};
    ledger.book(Metric::kLateSender, WorldRank{1}, SiteId{7}, read / 4);
    ledger.book(Metric::kBlocked, WorldRank{1}, SiteId{7}, kBudgetStep / 10);
    count(ledger);
    extrapolation.add(ledger, 2);
    if (const std::optional<Ledger> estimate = extrapolation.advance(job.budget, job.now, 2, History::kFinestLevel))
      count(*estimate);
  }
  CHECK(extrapolation.paused() == job.paused);
  CHECK(job.paused > 150s);
  CHECK(std::chrono::abs(waited - 50s) < 1s);
  CHECK(std::abs(ratio(messages, 20'000'000) - 1) < 0.02);
  CHECK(blocked == 20s);
}

}  // namespace
}  // namespace waitline::test
