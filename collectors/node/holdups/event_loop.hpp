// A task keeps asyncio's loop from its other tasks: it sleeps, or computes for long, without an await.
#pragma once

#include "collectors/node/holdups/books.hpp"

namespace waitline {

class EventLoop {
 public:
  void judge(const Moment& moment, Books& books);

 private:
  /// Most programs make a few brief calls that block, as for a log or a name.
  static constexpr double kLeastShare = 0.1;

  std::uint64_t callback_ = 0;
  NodeTime callback_since_{};
  Books computing_;                             // in that callback, until it has lasted long enough to count
  std::map<std::uint64_t, NodeTime> blockers_;  // the tasks that have lately blocked it
  Gate gate_{kLeastShare};
};

}  // namespace waitline
