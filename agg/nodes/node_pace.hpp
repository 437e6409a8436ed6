// What one job says of the speed of its nodes, and what several say of one node.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace waitline {

/// Of a job that has finished. Times are seconds.
struct WorkOfRanks {
  struct Node {
    std::string name;
    std::vector<std::uint32_t> ranks;
  };
  struct Function {
    std::string name;
    double time = 0;  // over all ranks
    double most = 0;  // on one
    std::uint32_t most_on = 0;
  };

  std::vector<double> outside_mpi;  // by rank
  std::vector<Node> nodes;
  std::vector<Function> functions;
};

struct NodePace {
  std::string node;
  double lateness = 0;  // by which share its ranks took longer than their peers
  std::uint32_t first_rank = 0;
  std::string function;  // in which they were latest, if that is known
  // Of the job.
  std::string job;
  std::string user;
  std::string program;
  std::int64_t ended_us = 0;

  [[nodiscard]] bool is_late() const;
};

/// Only of the nodes that were clearly late or clearly on time. The job's own fields are left empty.
std::vector<NodePace> paces_in(const WorkOfRanks& work);

/// Of one node's paces, the oldest first: that which a new one at the end pushes out, if any.
std::optional<std::size_t> outdated_pace(std::span<const NodePace> paces);
/// The node's usual lateness, if these paces show it to be slow.
std::optional<double> lateness_if_slow(std::span<const NodePace> paces);

}  // namespace waitline
