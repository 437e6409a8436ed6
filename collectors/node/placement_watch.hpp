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
  struct Times {
    Duration queued{};
    Duration cpu{};
  };

  /// The least and the greatest share of the time in which other processes have lately had a rank's CPU.
  std::pair<double, double> displaced_shares(std::span<WatchedRank* const> ranks, Duration passed);

  Neighbours neighbours_;
  std::map<pid_t, Times> times_;
  NodeTime looked_{};
  bool were_all_short_ = false;
};

}  // namespace waitline
