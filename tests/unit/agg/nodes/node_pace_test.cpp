// Slow nodes in a simulated cluster, whose scheduler prefers the nodes with the lowest numbers.
#include "agg/nodes/node_pace.hpp"

#include <random>

#include "tests/support/catch.hpp"

namespace waitline::test {
namespace {

class SimulatedNodes {
 public:
  static constexpr std::uint32_t kNodes = 200;

  explicit SimulatedNodes(std::uint32_t seed) : draw_(seed) {
    for (double& one : slowness) one = 1 + normal(0.01);
  }

  /// Returns the job's nodes.
  std::vector<std::uint32_t> run_job() {
    // A user keeps to two programs, and a program to its habits.
    const std::uint32_t user = std::min(below(20), below(20));
    const std::uint32_t program = (user + below(2)) % 12;
    const std::uint32_t ranks_each = std::to_array({8U, 4U, 8U, 1U, 16U}).at(program % 5);
    std::vector<std::uint32_t> nodes;
    for (std::uint32_t node = 0, wanted = 1U << below(5); nodes.size() < wanted && node < kNodes; ++node) {
      if (below(1 + node / 8 + wanted) == 0) nodes.push_back(node);
    }
    for (NodePace& pace : paces_in(work_of(program, nodes, ranks_each))) {
      std::tie(pace.user, pace.program) = std::pair(std::to_string(user), std::to_string(program));
      std::vector<NodePace>& record = records_.at(std::stoul(pace.node));
      record.push_back(std::move(pace));
      if (const auto outdated = outdated_pace(record))
        record.erase(record.begin() + static_cast<std::ptrdiff_t>(*outdated));
    }
    return nodes;
  }

  [[nodiscard]] std::optional<double> verdict_on(std::uint32_t node) const {
    return lateness_if_slow(records_.at(node));
  }

  std::array<double, kNodes> slowness{};

 private:
  std::uint32_t below(std::uint32_t count) { return draw_() % count; }
  /// The standard library's distributions differ from one to the next.
  double normal(double deviation) { return deviation * (below(1001) + below(1001) + below(1001) - 1500.0) / 500; }

  WorkOfRanks work_of(std::uint32_t program, const std::vector<std::uint32_t>& nodes, std::uint32_t ranks_each) {
    WorkOfRanks work{.functions = {{"solve"}, {"write"}}};
    const auto ranks = static_cast<double>(nodes.size() * ranks_each);
    for (const std::uint32_t node : nodes) {
      WorkOfRanks::Node& own = work.nodes.emplace_back(WorkOfRanks::Node{std::to_string(node)});
      // Now and then, another job disturbs a node.
      const double speed = slowness.at(node) * (1 + normal(0.01)) * (below(50) == 0 ? 1.25 : 1);
      while (own.ranks.size() < ranks_each) {
        const auto rank = own.ranks.emplace_back(work.outside_mpi.size());
        const double slope = program == 2 ? 0.4 * (1 - rank / ranks) : 0;
        const double solving = 100 * speed * (1 + slope + normal(program == 5 ? 0.15 : 0.015)) * (rank == 0 ? 1.3 : 1);
        const double writing = program == 1 && node == nodes.front() ? 30 : 0;
        work.outside_mpi.push_back(solving + writing);
        for (const auto& [function, time] :
             {std::pair(&work.functions.front(), solving), {&work.functions.back(), writing}}) {
          function->time += time;
          if (time > function->most) std::tie(function->most, function->most_on) = std::pair(time, rank);
        }
      }
    }
    return work;
  }

  std::mt19937 draw_;
  std::array<std::vector<NodePace>, kNodes> records_;
};

TEST_CASE("no healthy node of 200 is called slow in 10,000 jobs, though rank 0 is always late", "[agg][nodes]") {
  SimulatedNodes cluster(1);
  int named = 0;
  for (int job = 0; job < 10'000; ++job) {
    for (const std::uint32_t node : cluster.run_job()) named += cluster.verdict_on(node) ? 1 : 0;
  }
  CHECK(named == 0);
}

TEST_CASE("a node that becomes 15 % slow is named within 20 of its jobs, and cleared once mended", "[agg][nodes]") {
  const std::uint32_t slow = GENERATE(0, 1, 7, 40, 120);
  CAPTURE(slow);
  SimulatedNodes cluster(slow);
  const auto jobs_until = [&](bool is_named) {
    std::ptrdiff_t jobs = 0;
    while (cluster.verdict_on(slow).has_value() != is_named && jobs < 100)
      jobs += std::ranges::count(cluster.run_job(), slow);
    return jobs;
  };
  for (int job = 0; job < 300; ++job) cluster.run_job();
  cluster.slowness.at(slow) = 1.15;
  CHECK(jobs_until(true) <= 20);
  CHECK(cluster.verdict_on(slow).value_or(0) == Approx(0.15).margin(0.03));
  cluster.slowness.at(slow) = 1;
  CHECK(jobs_until(false) <= 20);
}

}  // namespace
}  // namespace waitline::test
