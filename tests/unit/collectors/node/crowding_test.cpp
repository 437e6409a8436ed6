#include "collectors/node/crowding.hpp"

#include "tests/support/catch.hpp"

namespace waitline::test {
namespace {

using Threads = std::vector<std::vector<CpuSet>>;
using Crowd = std::array<std::uint32_t, 4>;

/// Threads, ranks, CPUs and free CPUs.
Crowd crowd_of(const Threads& ranks, std::size_t rank) {
  const Placement found = find_crowds(ranks, 8).at(rank);
  return {found.threads, found.ranks, found.cpus, found.free_cpus};
}

TEST_CASE("threads with a CPU each are no crowd, bound or not", "[collectors][placement]") {
  CHECK(crowd_of({{0b1, 0b10}, {0b1100, 0b1100}}, 0) == Crowd{});
  CHECK(crowd_of({{0xff, 0xff, 0xff, 0xff}, {0xff, 0xff, 0xff, 0xff}}, 1) == Crowd{});
  CHECK(crowd_of({{0b1, 0}}, 0) == Crowd{});
}

TEST_CASE("a crowd is found within a rank, among ranks, and on a whole node", "[collectors][placement]") {
  CHECK(crowd_of({{0b1, 0b1}, {0b110, 0b110}}, 0) == Crowd{2, 1, 1, 5});
  CHECK(crowd_of({{0b1, 0b1}, {0b110, 0b110}}, 1) == Crowd{});
  CHECK(crowd_of({{0b11}, {0b1}, {0b10}}, 1) == Crowd{3, 3, 2, 6});
  CHECK(crowd_of(Threads(3, std::vector<CpuSet>(4, 0xff)), 2) == Crowd{12, 3, 8, 0});
}

}  // namespace
}  // namespace waitline::test
