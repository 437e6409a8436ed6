// Random valid jobs against the reference analysis. Each case names its seed when it fails.
#include "tests/support/catch.hpp"
#include "tests/support/cluster.hpp"
#include "tests/support/reference.hpp"

namespace waitline::test {
namespace {

void require_exact(const JobReport& report, const Timeline& job) {
  const Reference wanted = reference_analysis(job);
  std::uint64_t events = 0;
  for (const auto& stream : streams_of(job)) events += stream.size();
  REQUIRE_FALSE(wanted.waits.empty());
  REQUIRE(report.losses == Losses{});
  REQUIRE(report.analysed == events);
  REQUIRE(report.traffic == wanted.traffic);
  REQUIRE(waits_of(report) == wanted.waits);
}

/// A wrong pair would give a wait that none of the call's true partners explains.
void require_no_wrong_wait(const JobReport& report, const Reference& truth) {
  for (const auto& [where, wait] : waits_of(report)) {
    if (where.second == Metric::kLateSenderWrongOrder) continue;
    const auto [first, last] = truth.possible_waits.equal_range(where);
    REQUIRE(std::any_of(first, last, [time = wait](const auto& possible) { return possible.second == time; }));
  }
}

/// Drops whole calls in the first half of a stream, as a full ring does.
void cut_gap(std::vector<Event>& stream, Dice& dice) {
  const auto call_start = [&](std::size_t index) {
    while (index < stream.size() && index > 0 && !stream[index - 1].has(kLastOfCall)) ++index;
    return stream.begin() + static_cast<std::ptrdiff_t>(std::min(index, stream.size()));
  };
  const std::size_t from = dice.below(stream.size() / 3);
  stream.insert(stream.erase(call_start(from), call_start(from + 1 + dice.below(12))),
                Event{.kind = EventKind::kGap, .flags = kLastOfCall});
}

TEST_CASE("the answer does not depend on batches or the order of arrival", "[agg][cluster]") {
  const int seed = GENERATE(range(0, seeds(60)));
  CAPTURE(seed);
  Dice dice(seed);
  const Timeline job = random_job(dice, 2 + dice.below(6), 30);
  require_exact(analyse(job), job);
  require_exact(simulate(streams_of(job), dice, {}), job);
  require_exact(simulate(streams_of(job), dice, {.bad_links = true}), job);
}

TEST_CASE("the answer does not depend on the aggregators, their plans, or links that fail", "[agg][cluster]") {
  const std::uint32_t aggregators = GENERATE(range(1U, 9U));
  const int seed = GENERATE(range(0, seeds(6)));
  CAPTURE(aggregators, seed);
  Dice dice(100 * aggregators + seed);
  const Timeline job = random_job(dice, 4 + dice.below(9), 25);
  const JobReport report = simulate(streams_of(job), dice, {aggregators, true, true});
  require_exact(report, job);
  CHECK(report.partition.epoch > 0);
}

TEST_CASE("dropped records never cause a wrong pair, and pairing resumes after them", "[agg][cluster]") {
  const int seed = GENERATE(range(0, seeds(150)));
  CAPTURE(seed);
  Dice dice(seed);
  const Timeline job = random_job(dice, 2 + dice.below(3), 60);
  Streams streams = streams_of(job);
  for (std::uint32_t gaps = 1 + dice.below(5); gaps > 0; --gaps) cut_gap(streams[dice.below(streams.size())], dice);
  const JobReport report = simulate(streams, dice, {seed % 4 == 0 ? 3U : 1U, true});
  const Reference truth = reference_analysis(job);
  require_no_wrong_wait(report, truth);

  const Waits found = waits_of(report);
  for (const auto& [where, wait] : truth.waits) {
    const std::size_t calls = job.rank(static_cast<std::uint32_t>(raw(where.first) >> 32U)).calls.size();
    if ((raw(where.first) & 0xffffffffU) < calls * 4 / 5 || where.second == Metric::kLateSenderWrongOrder) continue;
    REQUIRE(found.contains(where));
    REQUIRE(found.at(where) == wait);
  }
}

TEST_CASE("at its memory bound the analysis gives up halves, counts them, and pairs none wrongly", "[agg][cluster]") {
  const int seed = GENERATE(range(0, seeds(30)));
  CAPTURE(seed);
  Dice dice(seed);
  const Timeline job = random_job(dice, 3, 60);
  Cluster cluster({}, 64);
  cluster.open(3);
  for (const std::size_t half : {0, 1}) {
    for (std::uint32_t rank = 0; rank < 3; ++rank) {
      const std::vector<Event>& events = job.rank(rank).events;
      const auto middle = events.begin() + static_cast<std::ptrdiff_t>(events.size() * (rank + 1) / 4);
      cluster.read(half == 0 ? Run{WorldRank{rank}, 0, {events.begin(), middle}} : Run{WorldRank{rank}, 0, events});
      cluster.step();
    }
  }
  const JobReport report = cluster.finish();
  CHECK(report.losses.unmatched > 0);
  require_no_wrong_wait(report, reference_analysis(job));
}

}  // namespace
}  // namespace waitline::test
