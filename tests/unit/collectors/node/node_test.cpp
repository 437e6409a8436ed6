#include <unistd.h>

#include <fstream>

#include "collectors/node/kernel/allowance.hpp"
#include "collectors/node/symbols/modules.hpp"
#include "collectors/node/tick_map.hpp"
#include "core/text.hpp"
#include "tests/support/catch.hpp"

namespace waitline {
namespace {

TEST_CASE("a tick keeps its time, and a correction never turns time back", "[collectors][node]") {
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

TEST_CASE("symbols are named as their authors wrote them", "[collectors][node]") {
  CHECK(readable_name("_ZN9LAMMPS_NS9PairLJCut7computeEii") == "LAMMPS_NS::PairLJCut::compute");
  CHECK(readable_name("_ZNK4Grid3sumEPFviE") == "Grid::sum");
  CHECK(readable_name("__solver_MOD_step") == "solver::step");
  CHECK(readable_name("refine.constprop.0") == "refine");
}

TEST_CASE("a template's long arguments give way to its member's name", "[collectors][node]") {
  std::string arguments;
  for (int count = 0; count < 60; ++count) arguments += "St6vectorIdSaIdEE";
  const std::string name = readable_name("_ZN4GridI" + arguments.substr(0, std::size_t{17} * 30) + "E5solveEv");
  CHECK(name == "Grid<...>::solve");
  CHECK(short_name("Grid<Cell<" + std::string(2000, 'x') + ">, 3>::operator<<") == "Grid<Cell<...>, 3>::operator<<");
  CHECK(short_name("Grid<Cell<double>, 3>::solve") == "Grid<Cell<double>, 3>::solve");
  CHECK(readable_name("_ZN4GridI" + arguments + arguments + "E5solveEv").ends_with("5solveEv"));
}

TEST_CASE("an address in a file that cannot be read gives the file and offset", "[collectors][node]") {
  Modules modules;
  CHECK(modules.named("/no/such/libx.so", 1).symbols().resolve(0x12).front().file == "libx.so+0x12");
  CHECK(modules.named("/dev/zero", 1).symbols().resolve(0x12).front().file == "zero+0x12");
  CHECK(modules.unreadable().front() == "/no/such/libx.so (it was deleted or replaced)");
}

TEST_CASE("a kernel's limits are the least of its cgroups', Slurm's and the machine's", "[collectors][node]") {
  const std::filesystem::path root =
      std::filesystem::temp_directory_path() / ("waitline-test-" + std::to_string(getpid()));
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  write("proc/meminfo", "MemTotal:  8000 kB\n");
  write("proc/" + std::to_string(getpid()) + "/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  write("sys/fs/cgroup/job/step/memory.events", "oom 9\noom_kill 2\n");
  write("sys/fs/cgroup/job/memory.max", "5000\n");
  write("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
  const Allowance allowance(getpid(), root);
  const Limits limits = allowance.limits(6000);
  CHECK((limits.memory == 5000 && limits.memory_source == "cgroup" && limits.cores == 0.5));
  CHECK(allowance.limits(4000).memory_source == "Slurm");
  CHECK(allowance.memory_kills() == 2);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace waitline
