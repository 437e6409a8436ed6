#include "agg/matching/rank_state.hpp"

namespace waitline {

/// What becomes of the halves on a link to this rank. Each rank counts its own unmatched halves.
struct RankState::Incoming {
  RankState& state;
  WorldRank sender;
  ShardLedger& ledger;

  void paired(const Half& send, const Half& receive) {
    const bool peek = (receive.flags & kPeek) != 0;
    state.halves_ -= peek ? 1 : 2;
    const bool takes_message = (receive.flags & (kPeek | kImplied)) == 0;
    if (takes_message) ledger.matched += {1, send.bytes};
    state.waits_.sender_known(receive.completion, sender, send, !takes_message, ledger);
  }

  void unmatched_send(const Half& /*send*/) { --state.halves_; }

  void unmatched_receive(const Half& receive) {
    --state.halves_;
    if ((receive.flags & kPeek) == 0) ++ledger.losses.unmatched;
    state.waits_.sender_lost(receive.completion, ledger);
  }
};

/// The same for a link from this rank.
struct RankState::Outgoing {
  RankState& state;
  WorldRank receiver;
  ShardLedger& ledger;

  void paired(const Half& send, const Half& receive) {
    state.halves_ -= 2;
    if (OpenSend* open = open_send(send); open != nullptr && open->completion.call == kNoSlot) {
      open->receiver = receiver;
      open->posted = receive.entered;
      open->bytes = receive.bytes;
    } else {
      state.waits_.receiver_known(take_completion(send), receiver, receive.entered, receive.bytes, ledger);
    }
  }

  void unmatched_send(const Half& send) {
    --state.halves_;
    ++ledger.losses.unmatched;
    state.waits_.receiver_lost(take_completion(send), ledger);
  }

  void unmatched_receive(const Half& /*receive*/) { --state.halves_; }

  [[nodiscard]] OpenSend* open_send(const Half& send) const {
    return (send.flags & kNonblocking) != 0 ? state.open_sends_.find(send.request) : nullptr;
  }

  Completion take_completion(const Half& send) {
    const OpenSend* open = open_send(send);
    if (open == nullptr) return send.completion;
    const Completion completion = open->completion;
    state.open_sends_.erase(send.request);
    return completion;
  }
};

bool RankState::apply(std::uint64_t position, const Event& event, ShardLedger& ledger) {
  if (position < next_position_) return false;
  next_position_ = position + 1;
  ++recent_events_;
  switch (event.kind) {
    case EventKind::kSend:
      start_send(event, ledger);
      break;
    case EventKind::kSendDone:
      complete_send(event, ledger);
      break;
    case EventKind::kSendCancelled:
      cancel_send(event);
      break;
    case EventKind::kReceive:
      add_receive(event, waits_.expect_sender(event), ledger);
      break;
    case EventKind::kReceiveHeld:
      hold_receive(event, ledger);
      break;
    case EventKind::kRelease: {
      const Completion* held = held_.find(event.message.request);
      add_receive(event, held != nullptr ? *held : Completion{}, ledger);
      held_.erase(event.message.request);
      break;
    }
    case EventKind::kGap:
      note_gap(ledger);
      return true;
    default:
      break;
  }
  if (!event.has(kLastOfCall)) return true;
  waits_.end_call(event, ledger);
  return true;
}

void RankState::skip_to(const Run& run, ShardLedger& ledger) {
  if (run.first_position <= next_position_) return;
  if (!run.follows_pause) ledger.losses.skipped += run.first_position - next_position_;
  next_position_ = run.first_position;
  note_gap(ledger);
}

void RankState::observe(const Run& run, ShardLedger& ledger) {
  if (!run.status || run.status->observed < observed_) return;
  ledger.statuses[raw(rank_)] = *run.status;
  if (std::exchange(observed_, run.status->observed) == run.status->observed ||
      (run.samples.empty() && !run.activity && run.kernel.empty() && run.own_losses.empty() && run.gauges.empty() &&
       run.holdups.empty()))
    return;
  for (const OwnLoss& loss : run.own_losses) {
    ledger.by_rank[raw(rank_)][loss.metric] += loss.time;
    if (loss.site == kNoSite) continue;
    ledger.by_site[raw(loss.site)].metrics[loss.metric] += loss.time;
    ledger.by_site[raw(loss.site)].calls += loss.count;
  }
  // A collector that had no clock reads a rank only when the aggregators are back, which may be long after its end.
  const JobTime taken =
      run.status->ended && run.kernel.empty() && !run.activity ? std::min(observed_, run.status->until) : observed_;
  std::optional<Activity>& activity =
      ledger.observations
          .emplace_back(Observation{
              rank_, taken, run.samples, run.activity, run.kernel, run.own_losses, run.status->threads,
              run.status->placement.is_crowded() || run.status->placement.are_all_short, run.gauges, run.holdups})
          .activity;
  if (!activity) return;
  const auto check_needs = [&](OpenCall& call) {
    for (Need& need : call.needs) need.met = is_met(need, call);
  };
  std::ranges::for_each(activity->calls, check_needs);
  if (activity->polls) check_needs(*activity->polls);
}

bool RankState::is_met(const Need& need, const OpenCall& call) const {
  const Envelope pattern = need.envelope();
  const auto has_sent = [&](const Peer& other) { return other.incoming.has_send(pattern); };
  if (need.kind == Awaits::kSender && pattern.peer == kAnyPeer) return std::ranges::any_of(peers_, has_sent);
  const std::uint32_t* index = peer_index_.find(raw(pattern.peer));
  if (index == nullptr || need.kind > Awaits::kReceiver) return false;
  const Peer& other = peers_[*index];
  if (need.kind == Awaits::kSender) return has_sent(other);
  // A non-blocking send has its record already, and leaves the link when it is paired. A blocking one has none yet.
  const bool recorded = call.role == Role::kWaitAll || call.role == Role::kWaitAny;
  return recorded ? !other.outgoing.has_send(pattern) : other.outgoing.has_receive(pattern);
}

void RankState::prefetch_itself() const {
  for (std::size_t offset = 0; offset < sizeof *this; offset += 64)
    __builtin_prefetch(reinterpret_cast<const char*>(this) + offset);
}

void RankState::prefetch(bool with_timeline) const {
  prefetch_start(peers_.data(), peers_.size());
  peer_index_.prefetch();
  open_sends_.prefetch();
  waits_.prefetch();
  if (with_timeline) main_timeline_.prefetch();
}

void RankState::deliver(const Copy& copy, ShardLedger& ledger) {
  Peer& other = peer(copy.from);
  if (copy.position < other.next_position) return;
  other.next_position = copy.position + 1;
  if (copy.kind == EventKind::kSendCancelled) {
    if (other.incoming.cancel_send(copy.channel, copy.request)) --halves_;
    return;
  }
  Half half{.channel = copy.channel,
            .sum = copy.sum,
            .bytes = copy.bytes,
            .entered = copy.entered,
            .recorded = copy.recorded,
            .request = copy.request};
  ++halves_;
  if (copy.kind == EventKind::kSend) {
    Incoming outcome{*this, copy.from, ledger};
    other.incoming.add_send(half, outcome);
  } else {
    Outgoing outcome{*this, copy.from, ledger};
    other.outgoing.add_receive(half, outcome);
  }
}

RankState::Peer& RankState::peer(WorldRank rank) {
  if (const std::uint32_t* index = peer_index_.find(raw(rank))) return peers_[*index];
  peer_index_[raw(rank)] = static_cast<std::uint32_t>(peers_.size());
  return peers_.emplace_back(Peer{.rank = rank});
}

Timeline& RankState::other_timeline(std::uint8_t thread) {
  const Location location = location_of(rank_, thread);
  const auto found = std::ranges::find(other_timelines_, location, &Timeline::location);
  return found != other_timelines_.end() ? *found : other_timelines_.emplace_back(location);
}

void RankState::note_gap(ShardLedger& ledger) {
  forget_requests(ledger);
  for_each_timeline([](Timeline& timeline) { timeline.note_gap(); });
}

void RankState::start_send(const Event& event, ShardLedger& ledger) {
  const MessagePart<JobTime>& message = event.message;
  Half send{
      .channel = message.envelope.channel(), .sum = message.sum, .request = message.request, .flags = event.flags};
  if (event.has(kNonblocking)) {
    // Only a corrupt stream uses a request twice.
    waits_.receiver_lost(std::exchange(open_sends_[message.request], {}).completion, ledger);
  } else if (waits_for_receiver(event.role) || event.role == Role::kWaitingReceive) {
    send.completion = waits_.expect_receiver(event);
  }
  waits_.note_send();
  Peer& receiver = peer(message.envelope.peer);
  if (!event.has(kImplied)) receiver.recently_sent += {1, message.bytes};
  ++halves_;
  Outgoing outcome{*this, receiver.rank, ledger};
  receiver.outgoing.add_send(send, outcome);
}

void RankState::complete_send(const Event& event, ShardLedger& ledger) {
  OpenSend* open = open_sends_.find(event.message.request);
  if (open == nullptr || open->completion.call != kNoSlot) return;
  if (waits_for_receiver(event.role)) {
    open->completion = waits_.expect_receiver(event);
    if (open->receiver == kNoRank) return;
    waits_.receiver_known(open->completion, open->receiver, open->posted, open->bytes, ledger);
  }
  open_sends_.erase(event.message.request);
}

void RankState::cancel_send(const Event& event) {
  const MessagePart<JobTime>& message = event.message;
  const OpenSend* open = open_sends_.find(message.request);
  if (open != nullptr && open->completion.call != kNoSlot) return;
  open_sends_.erase(message.request);
  if (peer(message.envelope.peer).outgoing.cancel_send(message.envelope.channel(), message.request)) --halves_;
}

void RankState::add_receive(const Event& event, Completion completion, ShardLedger& ledger) {
  const MessagePart<JobTime>& message = event.message;
  Peer& sender = peer(message.envelope.peer);
  Half receive{
      .channel = message.envelope.channel(), .sum = message.sum, .completion = completion, .flags = event.flags};
  ++halves_;
  Incoming outcome{*this, sender.rank, ledger};
  sender.incoming.add_receive(receive, outcome);
}

void RankState::hold_receive(const Event& event, ShardLedger& ledger) {
  const Completion completion = waits_.expect_sender(event);
  waits_.sender_lost(std::exchange(held_[event.message.request], completion), ledger);
}

void RankState::forget_requests(ShardLedger& ledger) {
  waits_.note_gap(ledger);
  held_.for_each([&](std::uint64_t, Completion receive) { waits_.sender_lost(receive, ledger); });
  held_ = {};
  open_sends_.for_each([&](std::uint64_t, const OpenSend& send) { waits_.receiver_lost(send.completion, ledger); });
  open_sends_ = {};
}

template <class Act>
void RankState::end_links(ShardLedger& ledger, Act act) {
  for (Peer& other : peers_) {
    act(other.incoming, Incoming{*this, other.rank, ledger});
    act(other.outgoing, Outgoing{*this, other.rank, ledger});
  }
  forget_requests(ledger);
}

void RankState::finish(ShardLedger& ledger) {
  ledger.losses.unmatched += held_.size();
  end_links(ledger, [](Link& link, auto outcome) { link.finish(outcome); });
}

void RankState::shed(ShardLedger& ledger) {
  end_links(ledger, [](Link& link, auto outcome) { link.abandon(outcome); });
}

void RankState::flush_interactions(ShardLedger& ledger) {
  if (recent_events_ == 0) return;
  prefetch_start(peers_.data(), peers_.size());
  ledger.loads.push_back({rank_, std::exchange(recent_events_, 0)});
  for (Peer& other : peers_) {
    if (other.recently_sent.messages > 0)
      ledger.edges.push_back({rank_, other.rank, std::exchange(other.recently_sent, {})});
  }
}

}  // namespace waitline
