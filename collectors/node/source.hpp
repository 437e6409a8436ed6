// A job on this node, as its collector drives it: an MPI job's ranks, or a kernel.
#pragma once

#include "collectors/node/tick_map.hpp"
#include "wire/uplink.hpp"

namespace waitline {

class Source {
 public:
  explicit Source(Feed& feed) : feed_(feed) {}
  virtual ~Source() = default;

  /// Moves what is due from the rings to the feed. Returns whether more is waiting.
  virtual bool drain(NodeTime now, const TickMaps& clocks) = 0;
  /// Whether any of its processes here is alive.
  [[nodiscard]] virtual bool running() const = 0;

  void hurry() { next_turn_ = {}; }
  [[nodiscard]] const Feed& feed() const { return feed_; }

 protected:
  Feed& feed_;
  NodeTime next_turn_{};
};

}  // namespace waitline
