// Steps in a sequence of calls, and trends in readings of memory.
#include <random>

#include "collectors/node/course/memory_trend.hpp"
#include "collectors/node/course/step_finder.hpp"
#include "tests/support/catch.hpp"

namespace waitline::test {
namespace {

/// A call path is a number whose digits are its functions: 123 is called from 12, and that from 1.
class Calls {
 public:
  void call(std::uint64_t path, Duration work_before) {
    now_ += work_before;
    Event event{};
    event.set(now_, now_ + 1us, SiteId{path}, EventKind::kCollective, Role::kAllToAll, 0).flags = kLastOfCall;
    now_ += 1us;
    finder_.pass({&event, 1});
  }
  Steps steps(std::uint64_t planned = 0) { return {finder_.marks(planned)}; }

 private:
  JobTime now_{1s};
  StepFinder finder_{[](SiteId site) { return SiteId{raw(site) / 10}; }};
};

TEST_CASE("a step has all its exchanges, and output comes only every nth", "[collectors][course]") {
  Calls job;
  for (int step = 0; step < 1000; ++step) {
    for (int side = 0; side < 6; ++side) {
      job.call(11, side == 0 ? 10ms : 1us);
      job.call(12, 1us);
    }
    if (step % 10 == 0) job.call(13, 1ms);
  }
  CHECK(job.steps().count() == 1000);
  CHECK(job.steps().marks.size() <= Steps::kMostMarks);
  CHECK(job.steps().latest_pace() == Approx(0.0101).epsilon(0.01));
}

TEST_CASE("a solver's iterations and a step's correctors are no steps", "[collectors][course]") {
  const std::uint64_t iteration = GENERATE(12, 1231);
  std::mt19937 draw(1);
  Calls job;
  for (int step = 0; step < 100; ++step) {
    job.call(11, 1ms);
    for (int corrector = 0; corrector < 2; ++corrector) {
      for (auto left = 3 + draw() % 20; left > 0; --left) job.call(iteration, 1ms);
      job.call(13, 1ms);
    }
  }
  CHECK(job.steps().count() == 100);
}

TEST_CASE("no end is foretold from an inner loop while the outer one makes its first turns", "[collectors][course]") {
  Calls job;
  const auto turn = [&](int turns) {
    for (; turns > 0; --turns) {
      for (int inner = 0; inner < 10; ++inner) {
        job.call(1111, 4ms);
        job.call(1121, 4ms);
      }
      job.call(121, 1ms);
    }
  };
  turn(3);
  CHECK(job.steps(120).count() == 0);
  // Here the outer loop has only four phases.
  CHECK(job.steps(40).count() == 30);
  turn(7);
  CHECK(job.steps(120).count() == 10);
}

TEST_CASE("lists that are rebuilt at varying intervals do not hide the steps", "[collectors][course]") {
  std::mt19937 draw(2);
  Calls job;
  for (int step = 0; step < 600; ++step) {
    job.call(draw() % 7 == 0 ? 111 : 121, 1ms);
    job.call(131, 5ms);
    if (step % 50 == 0) job.call(141, 1ms);
  }
  CHECK(job.steps().count() == 600);
}

TEST_CASE("what is done in each step from half way on is no step", "[collectors][course]") {
  Calls job;
  for (int step = 0; step < 600; ++step) {
    job.call(111, 1ms);
    job.call(121, 2ms);
    if (step >= 300) job.call(131, 3ms);
  }
  CHECK(job.steps().count() == 600);
}

TEST_CASE("steps that become a hundred times shorter are all counted", "[collectors][course]") {
  Calls job;
  for (int step = 0; step < 500; ++step) job.call(11, scaled(100ms, std::max(1 - step / 300.0, 0.01)));
  CHECK(job.steps().count() == 500);
}

TEST_CASE("another phase has steps of its own", "[collectors][course]") {
  Calls job;
  for (int step = 0; step < 300; ++step) job.call(111, 10ms);
  CHECK(job.steps().count() == 300);
  for (int step = 0; step < 50; ++step) job.call(121, 100ms);
  CHECK(job.steps().count() == 50);
  CHECK(job.steps().first_pace() == Approx(0.1).epsilon(0.01));
}

double rate_after(Duration length, const std::function<double(double)>& megabytes_at) {
  MemoryTrend trend;
  for (Duration time{}; time < length; time += 200ms)
    trend.add(static_cast<std::uint64_t>(1e6 * megabytes_at(seconds(time))), NodeTime{time});
  return trend.rate() / 1e6;
}

TEST_CASE("memory grows only if its floor keeps rising", "[collectors][course]") {
  const Duration length = GENERATE(20s, 3600s);
  const auto scratch = [](double time) { return std::fmod(time, 1.5) < 0.7 ? 500 : 0; };
  CHECK(rate_after(length, [&](double time) { return 100 + 10 * time + scratch(time); }) == Approx(10).epsilon(0.15));
  CHECK(rate_after(length, [&](double time) { return 100 + scratch(time); }) == 0);
  CHECK(rate_after(length, [&](double time) { return 100 + 100 * std::min(time, 0.6 * seconds(length)); }) == 0);
  CHECK(rate_after(length, [&](double time) { return time < 0.8 * seconds(length) ? 100 : 900; }) == 0);
}

}  // namespace
}  // namespace waitline::test
