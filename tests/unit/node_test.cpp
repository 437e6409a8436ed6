#include "collectors/node/symbols.hpp"
#include "collectors/node/tick_map.hpp"
#include "tests/support/catch.hpp"

namespace waitline {
namespace {

TEST_CASE("a tick keeps its time, and a correction never turns time back") {
  const auto reading = [](Duration time) {
    return TickReading{Ticks{3 * static_cast<std::uint64_t>(time.count())}, NodeTime{time}};
  };
  TickMap map(reading(0s));
  map.follow(reading(1s), JobTime{101s});
  const JobTime early = map.to_job_time(reading(1500ms).ticks);
  CHECK(std::chrono::abs(early - JobTime{101500ms}) < 5ns);
  map.follow(reading(2s), JobTime{102s - 10ms});
  CHECK(map.to_job_time(reading(1500ms).ticks) == early);
  for (Duration time = 1990ms; time < 2300ms; time += 1ms) {
    REQUIRE(map.to_job_time(reading(time).ticks) < map.to_job_time(reading(time + 1ms).ticks));
  }
  // The correction is applied once, however long the collector then sleeps.
  CHECK(std::chrono::abs(map.to_job_time(reading(600s).ticks) - JobTime{700s - 10ms}) < 1us);
}

TEST_CASE("symbols are named as their authors wrote them") {
  CHECK(readable_name("_ZN9LAMMPS_NS9PairLJCut7computeEii") == "LAMMPS_NS::PairLJCut::compute");
  CHECK(readable_name("_ZNK4Grid3sumEPFviE") == "Grid::sum");
  CHECK(readable_name("__solver_MOD_step") == "solver::step");
  CHECK(readable_name("refine.constprop.0") == "refine");
}

TEST_CASE("an address in a file that cannot be read gives the file and offset") {
  Symbols symbols;
  CHECK(symbols.resolve("/no/such/libx.so", 0x12).front().file == "libx.so+0x12");
  CHECK(symbols.resolve("/dev/zero", 0x12).front().file == "zero+0x12");
}

}  // namespace
}  // namespace waitline
