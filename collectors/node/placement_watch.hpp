// Finds out why a job's ranks on this node lack CPUs: their own threads crowd them, or other processes do.
#pragma once

#include "collectors/node/neighbours.hpp"
#include "collectors/node/watched_rank.hpp"

namespace waitline {

class PlacementWatch {
 public:
  /// Gives each rank its placement, twice a second.
  void look(std::span<WatchedRank* const> ranks, SiteNamer& namer, NodeTime now);

 private:
  /// The least and the greatest share of the time in which a rank has lately waited for a CPU.
  std::pair<double, double> queued_shares(std::span<WatchedRank* const> ranks, Duration passed);

  Neighbours neighbours_;
  std::map<pid_t, Duration> queued_;
  NodeTime looked_{};
  bool were_all_short_ = false;
};

}  // namespace waitline
