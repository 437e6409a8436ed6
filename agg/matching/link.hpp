// Pairs the messages from one rank to another: the n-th send on a channel with the n-th receive.
//
// The pairs depend only on the two lists, never on how their arrivals interleave. So the sender's and the receiver's
// owner each run a Link of their own and agree. `outcome` has paired(), unmatched_send() and unmatched_receive().
#pragma once

#include "agg/matching/link_queues.hpp"

namespace waitline {

/// A large job has very many links, and on most a single half waits at a time. That one lies in the link itself.
class Link {
 public:
  /// These two mark the half if it follows a gap.
  template <class Outcome>
  void add_send(Half& send, Outcome& outcome) {
    send.after_gap = send.sum != next_send_sum_;
    next_send_sum_ = send.sum + sum_step(send.channel);
    if (holds_ == Holds::kNothing && !send.after_gap) {
      lone_.copy_fields(send);
      holds_ = Holds::kSend;
    } else if (holds_ == Holds::kReceive && !send.after_gap && send.channel == lone_.channel) {
      holds_ = Holds::kNothing;
      outcome.paired(send, lone_);
    } else {
      use_queues([&] { queues_->add_send(send, outcome); });
    }
  }

  template <class Outcome>
  void add_receive(Half& receive, Outcome& outcome) {
    receive.after_gap = receive.sum != next_receive_sum_;
    if (!receive.peeks()) next_receive_sum_ = receive.sum + sum_step(receive.channel);
    const bool is_plain = !receive.after_gap && !receive.peeks();
    if (holds_ == Holds::kNothing && is_plain) {
      lone_.copy_fields(receive);
      holds_ = Holds::kReceive;
    } else if (holds_ == Holds::kSend && is_plain && receive.channel == lone_.channel) {
      holds_ = Holds::kNothing;
      outcome.paired(lone_, receive);
    } else {
      use_queues([&] { queues_->add_receive(receive, outcome); });
    }
  }

  /// Returns false if the send has left the link. The next send then looks like one after a gap, which it is.
  bool cancel_send(std::uint64_t channel, std::uint32_t request) {
    bool removed = false;
    use_queues([&] { removed = queues_->remove_send(channel, request); });
    if (removed) next_send_sum_ -= sum_step(channel);
    return removed;
  }

  /// Whether a send, or a receive, that fits the pattern waits here for its partner.
  [[nodiscard]] bool has_send(const Envelope& pattern) const {
    return holds_ == Holds::kQueues ? queues_->has_send(pattern) : holds_ == Holds::kSend && lone_.fits(pattern);
  }
  [[nodiscard]] bool has_receive(const Envelope& pattern) const {
    return holds_ == Holds::kQueues ? queues_->has_receive(pattern) : holds_ == Holds::kReceive && lone_.fits(pattern);
  }

  /// No half will follow: pairs what a receive without a send held up, and gives up the rest.
  template <class Outcome>
  void finish(Outcome& outcome) {
    if (holds_ != Holds::kNothing) use_queues([&] { queues_->finish(outcome); });
  }

  /// Gives up all that waits, to free its memory. Pairing resumes as after a gap.
  template <class Outcome>
  void abandon(Outcome& outcome) {
    if (holds_ != Holds::kNothing) use_queues([&] { queues_->abandon(outcome); });
  }

  [[nodiscard]] WaitingHalves waiting() const {
    if (holds_ == Holds::kQueues) return queues_->waiting();
    WaitingHalves halves;
    if (holds_ != Holds::kNothing) (holds_ == Holds::kSend ? halves.sends : halves.receives).push_back(lone_);
    return halves;
  }

  /// Only while nothing waits.
  void take_up(const WaitingHalves& halves) {
    if (halves.in_step && halves.size() == 0) return;
    const std::vector<Half>& some = halves.sends.empty() ? halves.receives : halves.sends;
    if (!halves.in_step || halves.size() > 1 || some.empty() || some.front().after_gap || some.front().peeks())
      return use_queues([&] { queues_->take_up(halves); });
    lone_ = some.front();
    holds_ = halves.sends.empty() ? Holds::kReceive : Holds::kSend;
  }

 private:
  friend struct StateMap;

  enum class Holds : std::uint8_t { kNothing, kSend, kReceive, kQueues };

  template <class Use>
  void use_queues(Use use) {
    if (!queues_) queues_ = std::make_unique<LinkQueues>();
    if (holds_ == Holds::kSend || holds_ == Holds::kReceive) queues_->begin_with(lone_, holds_ == Holds::kSend);
    use();
    holds_ = queues_->idle() ? Holds::kNothing : Holds::kQueues;
  }

  Holds holds_ = Holds::kNothing;
  std::uint64_t next_send_sum_ = 0;
  std::uint64_t next_receive_sum_ = 0;
  std::unique_ptr<LinkQueues> queues_;
  Half lone_;
};

}  // namespace waitline
