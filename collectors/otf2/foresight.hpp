// An archive does not say what a posted receive asks for, so it holds up all later ones until it completes.
// Where that takes long, one extra pass over the rank finds out how its long-lived receives end.
#pragma once

#include <optional>
#include <unordered_map>

#include "collectors/otf2/thread_merge.hpp"

namespace waitline::otf2 {

/// By the index of the post among the rank's raw events: the message that it took, if any.
using Foresight = std::unordered_map<std::uint64_t, std::optional<Envelope>>;

inline constexpr std::uint64_t kLongLived = 4096;

/// Request ids are unique within a thread, and in some tools only there. A request may complete on another thread.
template <class Value>
std::uint64_t find_request_key(const FlatMap<Value>& open, const Event& event, std::size_t threads) {
  const auto key_on = [&](std::uint64_t thread) { return event.message.sum ^ thread << 56U; };
  const bool starts = event.kind == EventKind::kPost || event.kind == EventKind::kSend;
  if (threads == 1 || starts || open.find(key_on(event.thread)) != nullptr) return key_on(event.thread);
  for (std::uint64_t thread = 0; thread < threads; ++thread) {
    if (open.find(key_on(thread)) != nullptr) return key_on(thread);
  }
  return key_on(event.thread);
}

inline Foresight look_ahead(const Archive& archive, WorldRank rank) {
  CallTree tree(archive);
  Flaws flaws;
  ThreadMerge calls(archive, tree, flaws, rank);
  Foresight foresight;
  FlatMap<std::uint64_t> posts;
  std::uint64_t index = 0;
  for (auto events = calls.next(); !events.empty(); events = calls.next()) {
    for (const Event& event : events) {
      ++index;
      const bool blocking =
          (event.kind == EventKind::kSend || event.kind == EventKind::kReceive) && !event.has(kNonblocking);
      if (!event.has_message() || blocking) continue;
      const std::uint64_t key = find_request_key(posts, event, calls.threads().size());
      if (const std::uint64_t* post = posts.find(key); post != nullptr && index - *post >= kLongLived) {
        foresight[*post] = event.kind == EventKind::kReceive ? std::optional(event.message.envelope) : std::nullopt;
      }
      posts.erase(key);
      if (event.kind == EventKind::kPost) posts[key] = index;
    }
  }
  posts.for_each([&](std::uint64_t, std::uint64_t post) { foresight[post] = std::nullopt; });
  return foresight;
}

}  // namespace waitline::otf2
