#include "agg/nodes/node_pace.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <tuple>

namespace waitline {
namespace {

/// Healthy nodes of one kind differ by a few percent. Between these two, a job says nothing.
constexpr double kLeastLateness = 0.07;
constexpr double kMostLatenessOnTime = 0.04;
/// In less time, a job's start decides.
constexpr double kLeastSecondsOfWork = 1;
/// The first ranks often have tasks of their own, so the node of rank 0 needs this many more.
constexpr std::size_t kLeastRanksBesideFirst = 3;
/// This share of the ranks, and of the peers, may lie outside the rest.
constexpr double kOutliers = 0.1;
/// A function in which the peers spend less than this share of a rank's time is not the same code for both.
constexpr double kLeastShareInSharedCode = 0.25;
/// A node's record. With so few for each user, it takes two users to call a node slow.
constexpr std::size_t kPacesKept = 8;
constexpr std::ptrdiff_t kPacesKeptOfUser = 3;
constexpr std::size_t kLatePacesOfSlowNode = 6;
/// If other jobs disturb a node in 3 % of its jobs, either comes by chance less than once in ten million.
constexpr std::ptrdiff_t kLatePacesInRow = 5;

double quantile(std::span<const double> sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - static_cast<double>(below));
}

struct NodeWork {
  const WorkOfRanks::Node* node;
  double low;
  double middle;
  double high;
};

std::vector<double> without(std::vector<double> sorted, double own) {
  sorted.erase(std::ranges::lower_bound(sorted, own));
  return sorted;
}

/// Names the function in which the node is latest. Returns the time of one of its ranks in code that its peers lack.
double compare_code(const WorkOfRanks& work, const WorkOfRanks::Node& node, std::string& latest_in) {
  const auto here = static_cast<double>(node.ranks.size());
  const double elsewhere = static_cast<double>(work.outside_mpi.size()) - here;
  double in_own_code = 0;
  double largest_extra = 0;
  for (const WorkOfRanks::Function& function : work.functions) {
    if (std::ranges::count(node.ranks, function.most_on) == 0) continue;
    const double of_peer = std::max(function.time - here * function.most, 0.0) / elsewhere;
    const double extra = function.most - of_peer;
    if (of_peer < kLeastShareInSharedCode * function.most) {
      in_own_code += extra;
    } else if (extra > largest_extra) {
      std::tie(largest_extra, latest_in) = std::pair(extra, function.name);
    }
  }
  return in_own_code;
}

void add_paces_of_peers(const WorkOfRanks& work, std::span<const NodeWork> peers, std::vector<NodePace>& paces) {
  std::vector<double> middles;
  std::vector<double> highs;
  for (const NodeWork& one : peers) {
    middles.push_back(one.middle);
    highs.push_back(one.high);
  }
  std::ranges::sort(middles);
  std::ranges::sort(highs);
  for (const NodeWork& one : peers) {
    const std::uint32_t first_rank = std::ranges::min(one.node->ranks);
    const double usual = quantile(without(middles, one.middle), 0.5);
    if (usual < kLeastSecondsOfWork || (first_rank == 0 && one.node->ranks.size() <= kLeastRanksBesideFirst)) continue;
    NodePace pace{one.node->name, one.middle / usual - 1, first_rank};
    // Work that is shared unevenly does not change in one step just where a node's ranks end.
    const double extra = one.middle - usual;
    const bool stands_out = pace.is_late() &&
                            2 * (one.low - quantile(without(highs, one.high), 1 - kOutliers)) >= extra &&
                            2 * compare_code(work, *one.node, pace.function) < extra;
    if (stands_out || pace.lateness <= kMostLatenessOnTime) paces.push_back(std::move(pace));
  }
}

}  // namespace

bool NodePace::is_late() const { return lateness >= kLeastLateness; }

std::vector<NodePace> paces_in(const WorkOfRanks& work) {
  // Ranks share a node's memory and caches, so only nodes with equally many are peers.
  std::map<std::size_t, std::vector<NodeWork>> by_size;
  for (const WorkOfRanks::Node& node : work.nodes) {
    std::vector<double> times;
    for (const std::uint32_t rank : node.ranks) {
      if (rank > 0 && rank < work.outside_mpi.size()) times.push_back(work.outside_mpi[rank]);
    }
    if (times.empty()) continue;
    std::ranges::sort(times);
    by_size[node.ranks.size()].push_back(
        {&node, quantile(times, kOutliers), quantile(times, 0.5), quantile(times, 1 - kOutliers)});
  }
  std::vector<NodePace> paces;
  for (const auto& [size, peers] : by_size) {
    if (peers.size() > 1) add_paces_of_peers(work, peers, paces);
  }
  return paces;
}

std::optional<std::size_t> outdated_pace(std::span<const NodePace> paces) {
  const std::string& user = paces.back().user;
  if (std::ranges::count(paces, user, &NodePace::user) > kPacesKeptOfUser)
    return std::ranges::find(paces, user, &NodePace::user) - paces.begin();
  return paces.size() > kPacesKept ? std::optional<std::size_t>(0) : std::nullopt;
}

std::optional<double> lateness_if_slow(std::span<const NodePace> paces) {
  std::vector<double> latenesses;
  // One program may have more work for the same ranks each time, whoever runs it.
  std::set<std::pair<std::string, std::uint32_t>> roles;
  for (const NodePace& pace : paces) {
    if (!pace.is_late()) continue;
    latenesses.push_back(pace.lateness);
    roles.emplace(pace.program, pace.first_rank);
  }
  const auto in_row = std::find_if_not(paces.rbegin(), paces.rend(), std::mem_fn(&NodePace::is_late)) - paces.rbegin();
  if ((latenesses.size() < kLatePacesOfSlowNode && in_row < kLatePacesInRow) || roles.size() < 2) return std::nullopt;
  std::ranges::sort(latenesses);
  return quantile(latenesses, 0.5);
}

}  // namespace waitline
