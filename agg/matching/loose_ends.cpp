#include "agg/matching/loose_ends.hpp"

namespace waitline {
namespace {

constexpr std::uint64_t kNoPosition = UINT64_MAX;

}  // namespace

/// A half's `bytes` hold its position.
struct LooseEnds::Outcome {
  std::set<Place>& loose;
  std::pair<WorldRank, WorldRank> ends;

  void paired(const Half& send, const Half& receive) {
    if (receive.bytes == kNoPosition && (receive.flags & kPeek) == 0) unmatched_send(send);
  }
  void unmatched_send(const Half& send) { loose.emplace(ends.first, send.bytes); }
  void unmatched_receive(const Half& receive) { loose.emplace(ends.second, receive.bytes); }
};

void LooseEnds::give_up_held(WorldRank rank) {
  for (auto held = held_.lower_bound({rank, 0}); held != held_.end() && held->first.first == rank;
       held = held_.erase(held))
    loose_.emplace(rank, held->second);
}

void LooseEnds::add(WorldRank rank, std::uint64_t position, const Event& event) {
  if (event.kind == EventKind::kGap) {
    posts_.erase(rank);
    return give_up_held(rank);
  }
  Posts& posts = posts_.try_emplace(rank, Posts{event.enter}).first->second;
  if (event.kind == EventKind::kCollective) {
    const auto operation = operations_.try_emplace({event.collective.comm, event.collective.sequence}).first;
    operation->second.emplace_back(rank, position);
    if (operation->second.size() >= event.collective.size) operations_.erase(operation);
    return;
  }
  if (!event.has_message()) return;
  const MessagePart<JobTime>& message = event.message;
  Half half{.channel = message.envelope.channel(),
            .sum = message.sum,
            .bytes = position,
            .request = message.request,
            .flags = event.flags};
  if (event.kind == EventKind::kPost) posts.open.insert(message.request);
  if (event.kind == EventKind::kReceiveCancelled || event.kind == EventKind::kRelease)
    posts.open.erase(message.request);
  if (event.kind == EventKind::kReceive || event.kind == EventKind::kReceiveHeld) {
    posts.open.erase(message.request);
    // Without the record of its posting, it would count as posted after those that are open.
    if (message.mark < std::min(posts.known_since, event.enter) && !posts.open.empty()) {
      loose_.emplace(rank, position);
      half.bytes = kNoPosition;
    }
    if (event.kind == EventKind::kReceiveHeld) posts.open.insert(message.request);
  }
  const std::pair outward(rank, message.envelope.peer);
  const std::pair inward(message.envelope.peer, rank);
  if (event.kind == EventKind::kReceiveHeld) {
    held_[{rank, message.request}] = half.bytes;
  } else if (event.kind == EventKind::kSendCancelled) {
    links_[outward].cancel_send(half.channel, half.request);
  } else if (event.kind == EventKind::kSend) {
    Outcome outcome{loose_, outward};
    links_[outward].add_send(half, outcome);
  } else if (event.kind == EventKind::kReceive || event.kind == EventKind::kRelease) {
    if (event.kind == EventKind::kRelease) {
      const auto held = held_.extract({rank, message.request});
      half.bytes = held.empty() ? kNoPosition : held.mapped();
    }
    Outcome outcome{loose_, inward};
    links_[inward].add_receive(half, outcome);
  }
}

void LooseEnds::finish() {
  for (auto& [ends, link] : links_) {
    Outcome outcome{loose_, ends};
    link.finish(outcome);
  }
  while (!held_.empty()) give_up_held(held_.begin()->first.first);
  for (const auto& [operation, members] : operations_) loose_.insert(members.begin(), members.end());
}

}  // namespace waitline
