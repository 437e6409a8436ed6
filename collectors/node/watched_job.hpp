// One job's ranks on this node.
#pragma once

#include <list>

#include "collectors/node/watched_rank.hpp"
#include "wire/uplink.hpp"

namespace waitline {

class WatchedJob {
 public:
  explicit WatchedJob(Feed& feed) : feed_(feed) {}

  /// Throws std::runtime_error if the rank cannot be one of this job's.
  void add(ring::Reader ring, pid_t process);
  /// Moves events from the rings to the feed: all ten times a second, and in between from rings that fill.
  /// Returns whether more are waiting.
  bool drain(NodeTime now, const TickMaps& clocks);
  void hurry() { next_turn_ = {}; }

  [[nodiscard]] const Feed& feed() const { return feed_; }
  /// Whether any of its processes here is alive.
  [[nodiscard]] bool running() const { return !std::ranges::all_of(ranks_, &WatchedRank::process_has_ended); }

 private:
  Feed& feed_;
  SiteNamer namer_;
  std::list<WatchedRank> ranks_;
  std::vector<WorldRank> known_ranks_;
  NodeTime next_turn_{};
  bool behind_ = false;
};

}  // namespace waitline
