#include "agg/waits/message_waits.hpp"

#include <algorithm>
#include <new>

namespace waitline {
namespace {

/// Open MPI's shared memory has the lowest eager limit, just above this. A smaller message needs no help to move.
constexpr std::uint64_t kLeastLargeBytes = 4000;
/// A network that moves messages by itself takes less than these two, even when it is busy.
constexpr Duration kLongestLatency = 200us;
constexpr Duration kLongestPerByte = 2ns;
/// Sizes are untrusted, and their times must not overflow.
constexpr std::uint64_t kMostBytesCounted = std::uint64_t{1} << 40U;

constexpr bool waits_for_peer(Role role) {
  return waits_for_sender(role) || role == Role::kIrregular || role == Role::kEpoch;
}

}  // namespace

void MessageWaits::follow_polls(const Event& event) {
  if (event.kind == EventKind::kRegion) return;
  if (event.is_empty_poll()) return polls_.add({event.enter, event.exit, event.site, event.thread});
  PollRuns::Run run = polls_.take(event.thread);
  if (event.role == Role::kPoll && current_ != kNoSlot && !run.empty()) polls_before_[current_] = std::move(run);
}

void MessageWaits::book_polls(Slot slot, ShardLedger& ledger) {
  const auto polls = polls_before_.extract(slot);
  const Largest& sender = calls_[slot].late_sender;
  if (polls.empty() || sender.culprit == kNoRank) return;
  for (const auto& [enter, exit, site, thread] : polls.mapped()) {
    const Duration wait = std::min(exit, sender.culprit_entered) - enter;
    ledger.book({enter, wait, sender.culprit_entered, main_thread_of(sender.culprit), Metric::kWaitPoll},
                location_of(rank_, thread), site);
  }
}

MessageWaits::Call& MessageWaits::current_call(const Event& event) {
  if (current_ == kNoSlot) {
    static constexpr Call kFresh;
    current_ = calls_.acquire(kFresh);
    if (current_ == kNoSlot) throw std::bad_alloc();
    Call& call = calls_[current_];
    call.enter = event.enter;
    call.exit = event.exit;
    call.site = event.site;
    call.role = event.role;
    call.thread = event.thread;
    next_place_ = 0;
  }
  return calls_[current_];
}

Completion MessageWaits::expect_sender(const Event& event) {
  Call& call = current_call(event);
  ++call.open_receives;
  call.follows_send |= std::exchange(has_sent_, false);
  if (!std::exchange(call.in_receiving, true)) receiving_.push_back(current_);
  return {current_, next_place_++};
}

Completion MessageWaits::expect_receiver(const Event& event) {
  ++current_call(event).open_sends;
  return {current_, next_place_++};
}

void MessageWaits::end_call(ShardLedger& ledger) {
  if (current_ != kNoSlot) close_receive(std::exchange(current_, kNoSlot), ledger);
}

void MessageWaits::note_gap(ShardLedger& ledger) {
  end_call(ledger);
  polls_ = {};
}

inline void MessageWaits::note_if_large(Slot slot, LargeMessage message, JobTime peer_began) {
  const Call& call = calls_[slot];
  if (message.bytes >= kLeastLargeBytes && call.exit - std::max(call.enter, peer_began) > kLongestLatency &&
      call.thread == 0 && message.peer != rank_) [[unlikely]]
    large_messages_[slot].push_back(message);
}

void MessageWaits::pass_on_transfers(Slot slot, ShardLedger& ledger) {
  const auto entry = large_messages_.extract(slot);
  const Call& call = calls_[slot];
  if (entry.empty() || call.lost_a_sender) return;
  std::uint64_t bytes = 0;
  for (const LargeMessage& message : entry.mapped())
    bytes = std::min(bytes + std::min(message.bytes, kMostBytesCounted), kMostBytesCounted);
  const Duration needed = kLongestLatency + static_cast<std::int64_t>(bytes) * kLongestPerByte;
  const JobTime ready = call.enter + std::max(call.late_sender.wait, call.late_receiver.wait);
  if (call.exit - ready <= needed) return;
  for (const LargeMessage& message : entry.mapped())
    ledger.transfers.push_back({ready, call.exit, needed, call.site, rank_, message.peer});
}

void MessageWaits::sender_known(Completion receive, WorldRank sender, const Half& send, bool peek,
                                ShardLedger& ledger) {
  if (receive.call == kNoSlot) return;
  Call& call = calls_[receive.call];
  if (dependency_filter.admits(call.exit) && call.thread == 0)
    ledger.dependencies.push_back({call.exit, send.entered, rank_, raw(sender)});
  if (ledger.is_traced && !peek) [[unlikely]]
    ledger.deliveries.push_back({sender, location_of(rank_, call.thread), send.entered, call.exit, send.bytes});
  if (!peek) call.oldest_send_recorded = std::min(call.oldest_send_recorded, send.recorded);
  const Duration wait = std::min(send.entered, call.exit) - call.enter;
  if (call.role == Role::kPoll && send.entered > call.late_sender.culprit_entered) {
    call.late_sender = {0ns, 0, sender, send.entered};
  } else if (waits_for_peer(call.role) && call.late_sender.offer({wait, receive.place, sender, send.entered})) {
    call.late_send_recorded = send.recorded;
  }
  if (!peek && waits_for_sender(call.role)) note_if_large(receive.call, {sender, send.bytes}, send.entered);
  close_receive(receive.call, ledger);
}

void MessageWaits::sender_lost(Completion receive, ShardLedger& ledger) {
  if (receive.call == kNoSlot) return;
  calls_[receive.call].lost_a_sender = true;
  close_receive(receive.call, ledger);
}

void MessageWaits::receiver_known(Completion send, WorldRank receiver, JobTime posted, std::uint64_t bytes,
                                  ShardLedger& ledger) {
  if (send.call == kNoSlot) return;
  Call& call = calls_[send.call];
  if (posted < call.exit) call.late_receiver.offer({posted - call.enter, send.place, receiver, posted});
  note_if_large(send.call, {receiver, bytes}, posted);
  close_send(send.call, ledger);
}

void MessageWaits::receiver_lost(Completion send, ShardLedger& ledger) {
  if (send.call != kNoSlot) close_send(send.call, ledger);
}

void MessageWaits::close_receive(Slot slot, ShardLedger& ledger) {
  Call& call = calls_[slot];
  if (--call.open_receives > 0) return;
  if (const Largest& sender = call.late_sender; sender.wait > 0ns) {
    ledger.book({call.enter, sender.wait, sender.culprit_entered, main_thread_of(sender.culprit), wait_in(call.role)},
                location_of(rank_, call.thread), call.site);
  }
  if (call.role == Role::kPoll) book_polls(slot, ledger);
  close_send(slot, ledger);
  check_order(ledger);
}

void MessageWaits::book_send(const Call& call, ShardLedger& ledger) const {
  const Duration for_sender = call.late_sender.wait;
  // Such a call may return for its receive alone.
  if (for_sender > 0ns && call.role == Role::kWaitAny) return;
  const Metric metric = call.role == Role::kWaitingReceive ? Metric::kWaitSendrecv
                        : for_sender > 0ns                 ? Metric::kWaitWaitallSend
                                                           : Metric::kLateReceiver;
  const Largest& receiver = call.late_receiver;
  ledger.book({call.enter + for_sender, receiver.wait - for_sender, receiver.culprit_entered,
               main_thread_of(receiver.culprit), metric},
              location_of(rank_, call.thread), call.site);
}

void MessageWaits::close_send(Slot slot, ShardLedger& ledger) {
  Call& call = calls_[slot];
  if (--call.open_sends > 0) return;
  // A lost sender may have been a late one, and then the call would book no late receiver.
  if (call.late_receiver.wait > call.late_sender.wait && !call.lost_a_sender) book_send(call, ledger);
  if (!large_messages_.empty()) [[unlikely]]
    pass_on_transfers(slot, ledger);
  if (!call.in_receiving) calls_.release(slot);
}

void MessageWaits::check_order(ShardLedger& ledger) {
  for (; !receiving_.empty() && calls_[receiving_.front()].open_receives == 0; receiving_.pop_front()) {
    Call& call = calls_[receiving_.front()];
    wrong_order_.received(call.oldest_send_recorded, call.enter, call.follows_send, rank_, ledger);
    if (call.late_sender.wait > 0ns && waits_for_sender(call.role))
      wrong_order_.keep(call.site, call.late_sender.wait, call.late_send_recorded);
    call.in_receiving = false;
    if (call.open_sends == 0) calls_.release(receiving_.front());
  }
}

}  // namespace waitline
