// Merges the raw calls of one rank's threads in the order of their return, as the probe would have written them.
#pragma once

#include <deque>

#include "collectors/otf2/location_reader.hpp"

namespace waitline::otf2 {

class ThreadMerge {
 public:
  ThreadMerge(const Archive& archive, CallTree& tree, Flaws& flaws, WorldRank rank) {
    constexpr std::size_t kLastThread = 255;
    for (const std::uint64_t location : archive.ranks[raw(rank)].locations) {
      const auto thread = static_cast<std::uint8_t>(std::min(threads_.size(), kLastThread));
      threads_.emplace_back(archive, location, CallBuilder(archive, tree, flaws, rank, thread));
    }
  }

  /// One or more whole calls, valid until the next call; none only at the end.
  std::span<const Event> next() {
    LocationReader* earliest = nullptr;
    std::span<const Event> events;
    for (LocationReader& thread : threads_) {
      const std::span<const Event> ready = thread.peek();
      if (ready.empty() || (earliest != nullptr && ready.front().exit >= events.front().exit)) continue;
      earliest = &thread;
      events = ready;
    }
    if (earliest == nullptr) return {};
    if (threads_.size() > 1) {
      const auto last = std::ranges::find_if(events, [](const Event& event) { return event.has(kLastOfCall); });
      events = {events.begin(), last + 1};
    }
    earliest->calls().consume(events.size());
    return events;
  }

  [[nodiscard]] const std::deque<LocationReader>& threads() const { return threads_; }

 private:
  std::deque<LocationReader> threads_;
};

}  // namespace waitline::otf2
