// What is kept of a whole run, and of the samples of a large job.
#include <numeric>

#include "agg/series/sample_reducer.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/observed_job.hpp"
#include "tests/support/programs.hpp"

namespace waitline::test {
namespace {

TEST_CASE("a gauge keeps its peak, its mean and its shape over a long run, in bounded room", "[agg][series]") {
  constexpr int kReadings = 200'000;
  JobGauges gauges(1);
  for (int reading = 0; reading <= kReadings; ++reading) {
    gauges.add({.observed = JobTime{1000s + reading * 250ms},
                .gauges = {{GaugeKind::kCores, reading % 2 * (reading <= kReadings / 2 ? 2.0 : 6.0)},
                           {GaugeKind::kMemory, reading == 777 ? 9.0 : 1.0}}});
  }
  const RankGauges& own = gauges.by_rank().at(WorldRank{0});
  const Series& cores = own[GaugeKind::kCores];
  CHECK(cores.points.size() <= 600);
  CHECK(cores.value_at(JobTime{1000s + kReadings / 4 * 250ms}) == Approx(1).epsilon(0.01));
  CHECK(cores.value_at(JobTime{1000s + 3 * kReadings / 4 * 250ms}) == Approx(3).epsilon(0.01));
  CHECK(cores.after(cores.points.back().at - 1min).size() == 240);
  CHECK(std::ranges::max(own[GaugeKind::kMemory].points, {}, &Series::Point::value).value == 9);
}

TEST_CASE("the profile says when each function ran", "[agg][series]") {
  ObservedJob job(JobKind::kPython);
  for (const char* function : {"setup", "solve"})
    job.run_for(40s, [&](Run& run) { run.samples = {{.place = job.line_in(function), .time = 100ms}}; });
  const JobReport report = job.finish();
  REQUIRE(report.profile_axis.interval == 4s);
  const ProfileEntry& solve = *std::ranges::find(report.profile, "solve", &ProfileEntry::function);
  CHECK(std::reduce(solve.own_by_interval.begin(), solve.own_by_interval.end()) == 40s);
  CHECK(solve.own_by_interval.at(5) == 0s);
  CHECK(seconds(solve.own_by_interval.at(15)) == Approx(4).margin(0.3));
}

TEST_CASE("a large job's samples are thinned, with all their time and no bias", "[agg][series]") {
  constexpr std::uint32_t kLargeJob = 4096;
  constexpr SiteId kHeavy{1000};
  std::vector<Observation> observations;
  for (std::uint32_t rank = 0; rank < kLargeJob; ++rank) {
    std::vector<Sample>& samples = observations.emplace_back(Observation{WorldRank{rank}, JobTime{1s}}).samples;
    for (std::uint64_t place = 1; place <= 10; ++place) {
      samples.push_back({.place = SiteId{place}, .time = place * 10ms});
      samples.push_back({.place = kHeavy, .time = 45ms});
    }
  }
  SampleReducer reducer(kLargeJob);
  reducer.take_from(observations);
  CHECK(observations.empty());
  reducer.give_to(observations);
  std::map<SiteId, Duration> times;
  Duration all{};
  for (const Observation& observation : observations) {
    REQUIRE(observation.samples.size() <= 4);
    for (const Sample& sample : observation.samples) {
      times[sample.place] += sample.time;
      all += sample.time;
    }
  }
  CHECK(all == kLargeJob * 1s);
  CHECK(seconds(times[kHeavy]) == Approx(kLargeJob * 0.45));
  for (std::uint64_t place = 1; place <= 10; ++place)
    CHECK(seconds(times[SiteId{place}]) == Approx(kLargeJob * seconds(place * 10ms)).epsilon(0.15));
}

}  // namespace
}  // namespace waitline::test
