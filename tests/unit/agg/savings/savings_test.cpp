// Savings against the length of the mended job, worked out by hand.
#include "tests/support/catch.hpp"
#include "tests/support/programs.hpp"

namespace waitline::test {
namespace {

void check_savings(const SimulatedJob& job, double if_spread, double if_removed) {
  const Saving saving = job.watch({}).findings.at(0).saving.value_or(Saving{});
  CHECK(seconds(saving.if_spread) == Approx(if_spread).epsilon(0.05));
  CHECK(seconds(saving.if_removed) == Approx(if_removed).epsilon(0.05));
}

TEST_CASE("extra work that is spread still costs each rank its share", "[agg][savings]") {
  const auto extra = [](SimulatedJob& job, std::uint32_t rank, std::uint32_t) {
    job.work(rank, "assemble", rank == 2 ? 40ms : 0ms);
  };
  check_savings(in_steps(4, 100, extra), 100 * 0.030, 100 * 0.040);
}

TEST_CASE("the second-slowest rank limits a saving", "[agg][savings]") {
  const auto extra = [](SimulatedJob& job, std::uint32_t rank, std::uint32_t) {
    if (rank == 0) job.work(rank, "factorise", 80ms);
    if (rank == 1) job.work(rank, "pack", 50ms);
  };
  check_savings(in_steps(8, 60, extra), 60 * 0.020, 60 * 0.030);
}

TEST_CASE("a slow rank that varies is mended step by step", "[agg][savings]") {
  const auto extra = [](SimulatedJob& job, std::uint32_t rank, std::uint32_t step) {
    job.work(rank, "collide", rank == step % 4 ? 40ms : 0ms);
  };
  check_savings(in_steps(4, 100, extra), 100 * 0.030, 100 * 0.040);
}

TEST_CASE("code that also runs in a balanced part is cut only where others wait", "[agg][savings]") {
  SimulatedJob job(2);
  for (int step = 0; step < 60; ++step) {
    job.work(0, "transform", step % 2 == 0 ? 200ms : 100ms);
    job.work(1, "transform", 100ms);
    job.collective(Role::kBarrier, 10);
  }
  job.finalize();
  check_savings(job, 30 * 0.050, 30 * 0.100);
}

TEST_CASE("a message that caused no wait limits a saving by its slack", "[agg][savings]") {
  SimulatedJob job(3);
  for (int step = 0; step < 60; ++step) {
    job.work(1, "boundary", 70ms);
    job.send(1, 0, 10);
    job.work(0, "factorise", 100ms);
    job.receive(0, 1, 11);
    job.work(2, "inner", 20ms);
    job.send(0, 2, 12);
    job.receive(2, 0, 13);
    job.send(0, 1, 14);
    job.receive(1, 0, 15);
  }
  job.finalize();
  CHECK(seconds(job.watch({}).findings.at(0).saving.value_or(Saving{}).if_removed) == Approx(60 * 0.030).epsilon(0.05));
}

}  // namespace
}  // namespace waitline::test
