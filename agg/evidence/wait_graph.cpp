#include "agg/evidence/wait_graph.hpp"

#include <algorithm>

namespace waitline {
namespace {

bool is_in(const Activity& activity, const Need& operation, Role role) {
  return std::ranges::any_of(activity.calls, [&](const OpenCall& call) {
    return call.role == role && !call.needs.empty() && call.needs[0].kind == Awaits::kMembers &&
           call.needs[0].channel_or_comm == operation.channel_or_comm &&
           call.needs[0].peer_or_sequence == operation.peer_or_sequence;
  });
}

/// Nobody leaves these before all have come. From the others, a library may let some members go early.
bool needs_every_member(Role role) {
  return role == Role::kBarrier || role == Role::kAllToAll || role == Role::kFinalize;
}

}  // namespace

WaitGraph::WaitGraph(const Activities& activities, std::uint32_t ranks, JobTime entered_by, Purpose purpose)
    : activities_(activities), ranks_(ranks), purpose_(purpose), nodes_(ranks), anyone_(add({})) {
  for (const auto& [rank, activity] : activities) {
    for (const OpenCall& call : activity.calls) {
      for (const Need& need : call.needs) {
        if (const Envelope send = need.envelope(); need.kind == Awaits::kReceiver && !need.met)
          open_sends_.emplace(send.peer, Envelope{send.comm, send.tag, rank});
      }
    }
  }
  for (const auto& [rank, activity] : activities) {
    if (activity.main_call() == nullptr || (purpose == Purpose::kDeadlock && activity.others == OtherCallers::kCertain))
      continue;
    std::vector<Node> calls;
    for (const OpenCall& call : activity.calls) {
      if (purpose == Purpose::kBlame && call.thread != 0) continue;
      Waiter waiter = call.since <= entered_by ? waiter_of(rank, call) : Waiter{};
      if (waiter.needs.empty()) {
        calls.clear();
        break;
      }
      calls.push_back(add(std::move(waiter)));
    }
    nodes_[raw(rank)].needs = std::move(calls);
  }
  // Whatever frees a rank begins with one that waits for nobody.
  const bool all_wait = std::ranges::none_of(nodes_.begin(), nodes_.begin() + ranks,
                                             [](const Waiter& rank) { return rank.needs.empty(); });
  for (Node rank = 0; rank < ranks; ++rank) {
    if (all_wait || nodes_[rank].needs.empty()) nodes_[anyone_].needs.push_back(rank);
  }
}

WaitGraph::Node WaitGraph::add(Waiter waiter) {
  nodes_.push_back(std::move(waiter));
  return static_cast<Node>(nodes_.size() - 1);
}

bool WaitGraph::is_met(WorldRank rank, const Need& need) const {
  if (need.met) return true;
  const Envelope own = need.envelope();
  if (need.kind == Awaits::kSender) {
    const auto [first, last] = open_sends_.equal_range(rank);
    return std::any_of(first, last, [&](const auto& send) { return own.accepts(send.second); });
  }
  const auto peer = activities_.find(own.peer);
  if (peer == activities_.end()) return false;
  const auto takes = [message = Envelope{own.comm, own.tag, rank}](const Envelope& pattern) {
    return pattern.accepts(message);
  };
  return std::ranges::any_of(peer->second.posted, takes) ||
         std::ranges::any_of(peer->second.calls, [&](const OpenCall& call) {
           return std::ranges::any_of(
               call.needs, [&](const Need& other) { return other.kind == Awaits::kSender && takes(other.envelope()); });
         });
}

WaitGraph::Waiter WaitGraph::waiter_of(WorldRank rank, const OpenCall& call) {
  // A send without a receive may be what the call waits for, but a small one has long been buffered.
  std::vector<Node> certain;
  std::vector<Node> possible;
  bool under_way = call.role == Role::kPoll;
  for (const Need& need : call.needs) {
    const WorldRank peer = need.envelope().peer;
    if (need.kind == Awaits::kMembers) {
      const Node members = operation(need, call.role);
      if (!nodes_[members].needs.empty()) certain.push_back(members);
    } else if (need.kind == Awaits::kUnknown || (raw(peer) >= ranks_ && peer != kAnyPeer) || is_met(rank, need)) {
      under_way = true;
    } else {
      (need.kind == Awaits::kSender ? certain : possible).push_back(peer == kAnyPeer ? anyone_ : raw(peer));
    }
  }
  if (call.role != Role::kWaitAny && call.role != Role::kPoll && !certain.empty()) return {certain, true};
  if (under_way) return {};
  possible.insert(possible.end(), certain.begin(), certain.end());
  return {possible, false};
}

WaitGraph::Node WaitGraph::operation(const Need& need, Role role) {
  const auto [known, is_new] = operations_.try_emplace({need.channel_or_comm, need.peer_or_sequence, role});
  if (!is_new) return known->second;
  Waiter waiter{.needs_all = needs_every_member(role)};
  std::uint32_t accounted_for = 0;
  for (const auto& [rank, activity] : activities_) {
    const auto position = std::ranges::find(activity.positions, need.channel_or_comm, &Position::comm);
    const bool has_position = position != activity.positions.end();
    const bool inside = is_in(activity, need, role);
    if (!inside && !has_position && (need.members != ranks_ || need.peer_or_sequence > 0)) continue;
    ++accounted_for;
    if (!inside && (!has_position || static_cast<std::int32_t>(position->completed - need.peer_or_sequence) <= 0))
      waiter.needs.push_back(raw(rank));
  }
  if (accounted_for < need.members && purpose_ == Purpose::kDeadlock) {
    if (waiter.needs.empty() || !waiter.needs_all) waiter.needs.push_back(anyone_);
  } else if (accounted_for < need.members && waiter.needs.empty() && need.members == ranks_) {
    for (Node rank = 0; rank < ranks_; ++rank) {
      if (!activities_.contains(WorldRank{rank})) waiter.needs.push_back(rank);
    }
  }
  return known->second = add(std::move(waiter));
}

std::vector<bool> WaitGraph::blocked() const {
  std::vector<std::vector<Node>> needed_by(size());
  std::vector<std::size_t> lacking(size());
  std::vector<Node> freed;
  for (Node node = 0; node < size(); ++node) {
    for (const Node other : needs(node)) needed_by[other].push_back(node);
    lacking[node] = nodes_[node].needs_all ? needs(node).size() : std::min<std::size_t>(needs(node).size(), 1);
    if (lacking[node] == 0) freed.push_back(node);
  }
  for (std::size_t index = 0; index < freed.size(); ++index) {
    for (const Node node : needed_by[freed[index]]) {
      if (lacking[node] > 0 && --lacking[node] == 0) freed.push_back(node);
    }
  }
  return {lacking.begin(), lacking.end()};
}

std::vector<WaitGraph::Node> WaitGraph::in_order(const std::vector<bool>& among) const {
  std::vector<std::size_t> needed(size());
  std::vector<Node> order;
  for (Node node = 0; node < size(); ++node) {
    for (const Node other : among[node] ? needs(node) : std::vector<Node>{}) ++needed[other];
  }
  for (Node node = 0; node < size(); ++node) {
    if (among[node] && needed[node] == 0) order.push_back(node);
  }
  for (std::size_t index = 0; index < order.size(); ++index) {
    for (const Node other : needs(order[index])) {
      if (--needed[other] == 0 && among[other]) order.push_back(other);
    }
  }
  return order;
}

std::vector<WorldRank> WaitGraph::peers_of(WorldRank rank) const {
  constexpr std::size_t kMostMembers = 64;
  std::vector<WorldRank> peers;
  for (const Node call : needs(raw(rank))) {
    for (const Node need : needs(call)) {
      if (need < ranks_) peers.push_back(WorldRank{need});
      if (need <= anyone_ || needs(need).size() > kMostMembers) continue;
      for (const Node member : needs(need)) {
        if (member < ranks_) peers.push_back(WorldRank{member});
      }
    }
  }
  return peers;
}

}  // namespace waitline
