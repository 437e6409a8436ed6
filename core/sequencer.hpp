// Turns one rank's sends and receives into events that pair first in, first out.
//
// MPI gives a channel's messages to receives in the order of posting, but a program completes them in any order, and
// only then learns a wildcard's channel. So a completed receive is held while an earlier one could be on its channel.
// The probe and the archive reader share this class. `emit(kind)` appends an event to the current call and returns it.
#pragma once

#include <array>
#include <cstdint>

#include "core/containers/flat_map.hpp"
#include "core/containers/slab.hpp"
#include "core/event.hpp"

namespace waitline {

template <class Time>
class Sequencer {
 public:
  static constexpr std::uint32_t kMaxUnfinishedReceives = 1U << 18U;

  template <class Emit>
  [[gnu::always_inline]] void send(Emit&& emit, const Envelope& to, std::uint64_t bytes, Time recorded,
                                   std::uint32_t request = 0, std::uint8_t flags = 0) {
    std::uint64_t& sum = sums_of(to.peer).sent;
    auto& event = emit(EventKind::kSend);
    event.flags = flags;
    event.message = {recorded, sum, bytes, to, request};
    sum += sum_step(to.channel());
  }

  /// These only keep the sums, for a caller that wants no event or makes its own. Two return the event's sum.
  [[gnu::always_inline]] std::uint64_t count_send(const Envelope& to) {
    std::uint64_t& sum = sums_of(to.peer).sent;
    return std::exchange(sum, sum + sum_step(to.channel()));
  }
  /// Only without an open receive.
  [[gnu::always_inline]] std::uint64_t count_next_receive(const Envelope& from) {
    std::uint64_t& sum = sums_of(from.peer).received;
    return std::exchange(sum, sum + sum_step(from.channel())) + spoilt_;
  }
  [[gnu::always_inline]] void count_receive(const Envelope& from, std::uint8_t flags) {
    if (has_open_receive() || flags != 0) [[unlikely]]
      return count_behind(from, flags);
    count_next_receive(from);
  }
  [[nodiscard]] bool has_open_receive() const { return last_ != kNoSlot; }

  template <class Emit>
  void cancel_send(Emit&& emit, const Envelope& to, std::uint32_t request) {
    std::uint64_t& sum = sums_of(to.peer).sent;
    emit(EventKind::kSendCancelled).message = {Time{}, sum, 0, to, request};
    sum -= sum_step(to.channel());
  }

  /// Takes a place in the order of posting. Without room for it, the result is kNoSlot, which the other calls accept.
  [[gnu::always_inline]] Slot post(const Envelope& pattern) {
    static constexpr Receive kFresh;
    const Slot slot = receives_.acquire(kFresh);
    if (slot == kNoSlot) {
      lose_track(pattern.peer);
      return kNoSlot;
    }
    receives_[slot].envelope = pattern;
    receives_[slot].previous = last_;
    (last_ == kNoSlot ? first_ : receives_[last_].next) = slot;
    last_ = slot;
    return slot;
  }

  /// A receive or probe that is posted and completed in one call.
  template <class Emit>
  void receive(Emit&& emit, const Envelope& from, std::uint64_t bytes, Time posted, std::uint8_t flags = 0) {
    if (find_blocker(last_, from) == kNoSlot) {
      stamp(emit(EventKind::kReceive), {posted, 0, bytes, from, kNoSlot}, flags);
    } else {
      receive_behind(emit, from, bytes, posted, flags);
    }
  }

  template <class Emit>
  void complete(Emit&& emit, Slot slot, const Envelope& from, std::uint64_t bytes, Time posted,
                std::uint8_t flags = 0) {
    const MessagePart<Time> message{posted, 0, bytes, from, slot};
    if (slot == kNoSlot) return stamp(emit(EventKind::kReceive), message, flags);
    Receive& receive = receives_[slot];
    receive.envelope = from;
    const Slot held_behind = std::exchange(receive.first_held, kNoSlot);
    if (hold(slot)) {
      receive.posted = posted;
      receive.bytes = bytes;
      receive.flags = flags;
      auto& event = emit(EventKind::kReceiveHeld);
      event.flags = flags;
      event.message = message;
      ++held_;
    } else {
      stamp(emit(EventKind::kReceive), message, flags);
      remove(slot);
    }
    reconsider(emit, held_behind);
  }

  /// The same for a receive without wildcards, if it neither is held nor holds up another.
  template <class Emit>
  [[gnu::always_inline]] bool complete_in_turn(Emit&& emit, Slot slot, std::uint64_t bytes, Time posted) {
    if (slot == kNoSlot) return false;
    const Receive& receive = receives_[slot];
    if (receive.first_held != kNoSlot || find_blocker(receive.previous, receive.envelope) != kNoSlot) return false;
    stamp(emit(EventKind::kReceive), {posted, 0, bytes, receive.envelope, slot}, 0);
    remove(slot);
    return true;
  }

  /// The receive took no message.
  template <class Emit>
  void withdraw(Emit&& emit, Slot slot) {
    if (slot == kNoSlot) return;
    emit(EventKind::kReceiveCancelled).message.request = slot;
    const Slot held_behind = receives_[slot].first_held;
    remove(slot);
    reconsider(emit, held_behind);
  }

  /// The channel of a receive that is still open has become known.
  template <class Emit>
  void narrow(Emit&& emit, Slot slot, const Envelope& from) {
    receives_[slot].envelope = from;
    reconsider(emit, std::exchange(receives_[slot].first_held, kNoSlot));
  }

  /// A message from this peer or from anyone, or to this peer, passes unseen. The sums never agree again, which
  /// stops the pairing.
  void lose_track(WorldRank peer, bool sent = false) {
    if (peer == kAnyPeer) {
      spoilt_ += kSpoil;
    } else {
      (sent ? sums_of(peer).sent : sums_of(peer).received) += kSpoil;
    }
  }

  [[nodiscard]] std::uint32_t held() const { return held_; }

 private:
  static constexpr std::uint32_t kNearPeers = 64;
  static constexpr std::uint64_t kSpoil = 1ULL << 32U;

  struct Sums {
    std::uint64_t sent;
    std::uint64_t received;
  };

  struct Receive {
    Envelope envelope{};
    Slot previous = kNoSlot;  // in the order of posting
    Slot next = kNoSlot;
    Slot first_held = kNoSlot;  // the list of completed receives that this one holds up
    Slot next_held = kNoSlot;
    std::uint8_t flags = 0;
    Time posted{};
    std::uint64_t bytes = 0;
  };

  template <class Emit>
  [[gnu::noinline]] void receive_behind(Emit& emit, Envelope from, std::uint64_t bytes, Time posted,
                                        std::uint8_t flags) {
    complete(emit, post(from), from, bytes, posted, flags);
  }

  [[gnu::noinline]] void count_behind(Envelope from, std::uint8_t flags) {
    BasicEvent<Time, SiteId> unwanted;
    receive([&](EventKind) -> auto& { return unwanted; }, from, 0, Time{1}, flags);
  }

  [[gnu::always_inline]] Sums& sums_of(WorldRank peer) {
    return raw(peer) < kNearPeers ? near_sums_[raw(peer)] : far_sums_of(peer);
  }

  [[gnu::noinline]] Sums& far_sums_of(WorldRank peer) {
    if (Sums* sums = sums_.try_emplace(raw(peer))) return *sums;
    without_memory_.sent += kSpoil;
    spoilt_ += kSpoil;
    return without_memory_;
  }

  template <class AnyEvent>
  [[gnu::always_inline]] void stamp(AnyEvent& event, const MessagePart<Time>& message, std::uint8_t flags) {
    std::uint64_t& sum = sums_of(message.envelope.peer).received;
    event.flags = flags;
    // One by one: copying the fields together would wait for their stores.
    event.message.mark = message.mark;
    event.message.bytes = message.bytes;
    event.message.envelope.comm = message.envelope.comm;
    event.message.envelope.tag = message.envelope.tag;
    event.message.envelope.peer = message.envelope.peer;
    event.message.request = message.request;
    event.message.sum = sum + spoilt_;
    if ((flags & kPeek) == 0) sum += sum_step(message.envelope.channel());
  }

  [[nodiscard]] Slot find_blocker(Slot latest, const Envelope& from) const {
    while (latest != kNoSlot && !receives_[latest].envelope.accepts(from)) latest = receives_[latest].previous;
    return latest;
  }

  /// Queues a completed receive behind the nearest earlier one that may be on its channel, if there is one.
  bool hold(Slot slot) {
    const Slot blocker = find_blocker(receives_[slot].previous, receives_[slot].envelope);
    if (blocker == kNoSlot) return false;
    receives_[slot].next_held = std::exchange(receives_[blocker].first_held, slot);
    return true;
  }

  template <class Emit>
  void reconsider(Emit& emit, Slot candidates) {
    while (candidates != kNoSlot) {
      const Slot slot = std::exchange(candidates, receives_[candidates].next_held);
      if (hold(slot)) continue;
      const Receive receive = receives_[slot];
      stamp(emit(EventKind::kRelease), {receive.posted, 0, receive.bytes, receive.envelope, slot}, receive.flags);
      remove(slot);
      --held_;
      for (Slot behind = receive.first_held; behind != kNoSlot;) {
        const Slot freed = std::exchange(behind, receives_[behind].next_held);
        receives_[freed].next_held = std::exchange(candidates, freed);
      }
    }
  }

  [[gnu::always_inline]] void remove(Slot slot) {
    const Receive& receive = receives_[slot];
    (receive.previous == kNoSlot ? first_ : receives_[receive.previous].next) = receive.next;
    (receive.next == kNoSlot ? last_ : receives_[receive.next].previous) = receive.previous;
    receives_.release(slot);
  }

  std::array<Sums, kNearPeers> near_sums_{};  // the lowest ranks need no look-up
  FlatMap<Sums> sums_;
  Slab<Receive> receives_{kMaxUnfinishedReceives};
  Slot first_ = kNoSlot;
  Slot last_ = kNoSlot;
  std::uint32_t held_ = 0;
  std::uint64_t spoilt_ = 0;
  Sums without_memory_{};
};

}  // namespace waitline
