#include "agg/partition/planner.hpp"
#include "tests/bench/patterns.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cluster.hpp"

namespace waitline::test {
namespace {

constexpr std::uint32_t kRanks = 216;
constexpr std::uint32_t kParts = 4;

/// Feeds a rolling partition five samples a second, and follows its decisions.
struct Follower {
  template <class NextStep>
  void play(Duration time, const NextStep& next_step) {
    for (const JobTime end = now + time; now < end;) {
      const Step step = next_step();
      Ledger ledger;
      for (std::uint32_t rank = 0; rank < kRanks; ++rank) {
        for (const WorldRank to : step.sends_to[rank]) ledger.edges.push_back({WorldRank{rank}, to, {20, 0}});
        ledger.loads.push_back({WorldRank{rank}, 20 * (step.sends_to[rank].size() + step.receives_from[rank].size())});
      }
      last.clear();
      last.add(ledger);
      partition.add(ledger);
      if (auto next = partition.decide(owners, now += 200ms)) {
        owners = *next;
        ++plans;
      }
    }
  }

  void play(Duration time, const Layout& layout, const std::string& pattern) {
    play(time, [step = layout.step(pattern, 0)] { return step; });
  }

  [[nodiscard]] PlanCost cost() const { return last.cost(owners, kParts); }

  JobTime now{};
  RollingPartition partition{kRanks, kParts, now};
  Owners owners = block_owners(kRanks, kParts);
  InteractionSample last;
  int plans = 0;
};

TEST_CASE("samples go on while a plan is being made, and the plan is judged once it is there", "[agg][partition]") {
  const Layout layout(kRanks, true);
  std::vector<std::function<void()>> planning;
  Follower follower;
  follower.partition = {kRanks, kParts, {}, [&](const std::function<void()>& work) { planning.push_back(work); }};
  follower.play(5s, layout, "stencil");
  CHECK(follower.plans == 0);
  REQUIRE(planning.size() == 1);
  planning.front()();
  follower.play(200ms, layout, "stencil");
  CHECK(follower.cost().cross_share < 0.18);
}

TEST_CASE("the plan follows a change of pattern within two seconds, and then stays", "[agg][partition]") {
  const Layout layout(kRanks, true);
  Follower follower;
  follower.play(2s, layout, "stencil");
  CHECK(follower.cost().cross_share < 0.18);
  CHECK(follower.cost().balance < 1.1);
  follower.play(20s, layout, "stencil");
  CHECK(follower.plans == 1);
  follower.play(2s, layout, "wavefront");
  CHECK(follower.cost().cross_share < 0.1);
  follower.play(20s, layout, "wavefront");
  CHECK(follower.plans == 2);
}

TEST_CASE("a plan that is good already is kept", "[agg][partition]") {
  Follower follower;
  follower.play(10s, Layout(kRanks, false), "master");
  const int plans = follower.plans;
  follower.play(30s, Layout(kRanks, false), "master");
  CHECK(follower.plans == plans);
  CHECK(follower.cost().balance < 2.1);  // the master alone has half of all events
}

TEST_CASE("partners that always change cause no plan", "[agg][partition]") {
  const Layout layout(kRanks, true);
  Dice dice(1);
  Follower follower;
  follower.play(60s, [&] {
    Step step = layout.step("all-to-all", 0);
    dice.shuffle(step.sends_to);
    return step;
  });
  CHECK(follower.plans == 0);
}

TEST_CASE("phases that alternate quickly do not make the plan flap", "[agg][partition]") {
  const Duration phase = GENERATE(400ms, 1000ms, 2000ms);
  Follower follower;
  const auto alternate = [&](Duration time) {
    for (const JobTime end = follower.now + time; follower.now < end;) {
      follower.play(phase, Layout(kRanks, true), "stencil");
      follower.play(phase, Layout(kRanks, false), "wavefront");
    }
  };
  alternate(60s);
  const int early_plans = follower.plans;
  alternate(120s);
  CHECK(early_plans <= 8);
  CHECK(follower.plans - early_plans <= 3);
}

TEST_CASE("parts keep their aggregators, so that few ranks move", "[agg][partition]") {
  Follower follower;
  follower.play(2s, Layout(kRanks, true), "stencil");
  Owners renamed = follower.owners;
  for (AggregatorRank& owner : renamed) owner = AggregatorRank{(raw(owner) + 1) % kParts};
  InteractionGraph graph(kRanks);
  graph.blend(follower.last, 0);
  const Owners proposed = propose_owners(graph, kParts, renamed);
  CHECK(count_moved(renamed, proposed) < kRanks / 2);
  CHECK(count_moved(proposed, propose_owners(graph, kParts, proposed)) == 0);
}

TEST_CASE("among many aggregators the first gets a smaller part, and no other much more for it", "[agg][partition]") {
  constexpr std::uint32_t kMany = 16;
  InteractionSample sample;
  for (std::uint32_t rank = 0; rank < 1600; ++rank)
    sample.add({.edges = {{WorldRank{rank}, WorldRank{(rank + 1) % 1600}, {1, 0}}}, .loads = {{WorldRank{rank}, 1}}});
  InteractionGraph graph(1600);
  graph.blend(sample, 0);
  const Owners owners = propose_owners(graph, kMany, block_owners(1600, kMany));
  CHECK(std::ranges::count(owners, kFirstAggregator) < 70);
  CHECK(sample.cost(owners, kMany).balance < 1.07);
}

TEST_CASE("a service keeps small jobs whole, each on the least busy aggregator, and splits large ones",
          "[agg][partition]") {
  Cluster cluster({.aggregators = 3, .rolling = true, .whole_up_to = 8});
  std::set<AggregatorRank> used;
  for (std::uint64_t job = 1; job <= 3; ++job) {
    cluster.open(8, JobKey{job}, std::to_string(job));
    const Owners owners = cluster.report(std::to_string(job)).partition.owners;
    CHECK(owners == Owners(8, owners.front()));
    used.insert(owners.front());
  }
  CHECK(used.size() == 3);
  cluster.open(9, JobKey{4}, "4");
  CHECK(cluster.report("4").partition.owners == block_owners(9, 3));
}

}  // namespace
}  // namespace waitline::test
