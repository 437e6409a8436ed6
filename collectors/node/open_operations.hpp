// What a rank has posted and how far it has got in each communicator, so that a hang can be told from a slow transfer.
#pragma once

#include "core/activity.hpp"
#include "core/containers/flat_map.hpp"

namespace waitline {

class OpenOperations {
 public:
  void pass(const Event& event) {
    switch (event.kind) {
      case EventKind::kPost:
        if (posted_.size() < kMaxKept) posted_[event.message.request] = event.message.envelope;
        break;
      case EventKind::kReceive:
      case EventKind::kReceiveHeld:
      case EventKind::kReceiveCancelled:
        if (posted_.size() > 0) posted_.erase(event.message.request);
        break;
      case EventKind::kCollective:
        if (completed_.size() == kMaxListed) completed_.clear();
        completed_[event.collective.comm] = event.collective.sequence + 1;
        break;
      case EventKind::kGap:
        posted_.clear();
        break;
      default:
        break;
    }
  }

  void describe(Activity& activity) const {
    if (posted_.size() > kMaxListed) {
      activity.posted.push_back({kAnyComm, kAnyTag, kAnyPeer});
    } else {
      posted_.for_each([&](std::uint64_t, const Envelope& pattern) { activity.posted.push_back(pattern); });
    }
    completed_.for_each([&](std::uint64_t comm, std::uint32_t count) { activity.positions.push_back({comm, count}); });
  }

 private:
  static constexpr std::uint32_t kMaxKept = 1U << 18U;
  static constexpr std::uint32_t kMaxListed = 256;

  FlatMap<Envelope> posted_;          // by request
  FlatMap<std::uint32_t> completed_;  // by communicator
};

}  // namespace waitline
