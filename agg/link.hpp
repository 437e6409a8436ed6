// Pairs the messages from one rank to another: the n-th send on a channel with the n-th receive.
//
// The pairs depend only on the two lists, never on how their arrivals interleave. So the sender's and the receiver's
// owner each run a Link of their own and agree. `outcome` has paired(), unmatched_send() and unmatched_receive().
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "core/event.hpp"
#include "core/fifo.hpp"
#include "core/slab.hpp"

namespace waitline {

/// Names the call that completed a half, and the half's place in that call.
struct Completion {
  Slot call = kNoSlot;
  std::uint32_t place = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(call, place);
  }
};

struct Half {
  std::uint64_t channel = 0;
  std::uint64_t sum = 0;
  std::uint64_t bytes = 0;
  JobTime entered{};
  JobTime recorded{};
  Completion completion;  // only on the half's own rank
  std::uint32_t request = 0;
  std::uint8_t flags = 0;
  bool after_gap = false;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(channel, sum, bytes, entered, recorded, completion, request, flags, after_gap);
  }
};

class Link {
 public:
  template <class Outcome>
  void add_send(Half send, Outcome& outcome) {
    send.after_gap = send.sum != next_send_sum_;
    next_send_sum_ = send.sum + sum_step(send.channel);
    sends_.push_back(send);
    advance(outcome);
  }

  template <class Outcome>
  void add_receive(Half receive, Outcome& outcome) {
    receive.after_gap = receive.sum != next_receive_sum_;
    if (!peeks(receive)) next_receive_sum_ = receive.sum + sum_step(receive.channel);
    receives_.push_back(receive);
    advance(outcome);
  }

  /// Returns false if the send has left the link. The next send then looks like one after a gap, which it is.
  bool cancel_send(std::uint64_t channel, std::uint32_t request) {
    if (!remove_send(channel, request)) return false;
    next_send_sum_ -= sum_step(channel);
    return true;
  }

  /// Whether a send, or a receive, that fits the pattern waits here for its partner.
  [[nodiscard]] bool has_send(const Envelope& pattern) const {
    return has(sends_, pattern) ||
           (passed_ && std::ranges::any_of(*passed_, [&](const auto& entry) { return fits(entry.second, pattern); }));
  }
  [[nodiscard]] bool has_receive(const Envelope& pattern) const { return has(receives_, pattern); }

  void prefetch() const {
    sends_.prefetch();
    receives_.prefetch();
  }

  /// No half will follow: pairs what a receive without a send held up, and gives up the rest.
  template <class Outcome>
  void finish(Outcome& outcome) {
    while (!receives_.empty()) {
      drop_receive(outcome);
      advance(outcome);
    }
    abandon(outcome);
  }

  /// Gives up all that waits, to free its memory. Pairing resumes as after a gap.
  template <class Outcome>
  void abandon(Outcome& outcome) {
    if (sends_.empty() && receives_.empty() && (!passed_ || passed_->empty())) return;
    lose_step(sends_.size(), outcome);
    while (!receives_.empty()) drop_receive(outcome);
    sends_ = {};
    receives_ = {};
  }

  template <class Archive>
  void serialize(Archive& archive) {
    // As a list, since cereal reverses the order of equal keys in a multimap.
    std::vector<Half> passed;
    for (const auto& [channel, send] : take_passed()) passed.push_back(send);
    archive(sends_, receives_, passed, next_send_sum_, next_receive_sum_, in_step_);
    for (const Half& send : passed) pass_over(send);
  }

 private:
  /// Most receives find their send near the front. Sends further back than this go to an index.
  static constexpr std::uint32_t kSearchDepth = 8;

  using Passed = std::multimap<std::uint64_t, Half>;  // by channel, oldest first

  void pass_over(const Half& send) {
    if (!passed_) passed_ = std::make_unique<Passed>();
    passed_->emplace(send.channel, send);
  }

  Passed take_passed() {
    const std::unique_ptr<Passed> taken = std::move(passed_);
    return taken ? std::move(*taken) : Passed{};
  }

  static bool peeks(const Half& receive) { return (receive.flags & kPeek) != 0; }

  static bool fits(const Half& half, const Envelope& pattern) {
    return pattern.accepts(
        {static_cast<std::uint32_t>(half.channel >> 32U), static_cast<std::int32_t>(half.channel), pattern.peer});
  }

  static bool has(const Fifo<Half>& halves, const Envelope& pattern) {
    for (std::uint32_t index = 0; index < halves.size(); ++index) {
      if (fits(halves[index], pattern)) return true;
    }
    return false;
  }

  template <class Outcome>
  void advance(Outcome& outcome) {
    while (!receives_.empty() && (in_step_ ? serve_receive(outcome) : seek_agreement(outcome))) {
    }
  }

  /// Finds the send of the first receive. Returns false if it has yet to arrive.
  template <class Outcome>
  bool serve_receive(Outcome& outcome) {
    const Half receive = receives_.front();
    if (receive.after_gap) return lose_step(0, outcome);
    if (passed_) [[unlikely]] {
      if (const auto send = passed_->lower_bound(receive.channel);
          send != passed_->end() && send->first == receive.channel) {
        outcome.paired(send->second, receive);
        if (!peeks(receive)) passed_->erase(send);
        receives_.pop_front();
        return true;
      }
    }
    for (std::uint32_t index = 0; index < sends_.size();) {
      const Half& send = sends_[index];
      if (send.after_gap) return lose_step(index, outcome);
      if (send.channel == receive.channel) {
        outcome.paired(send, receive);
        if (!peeks(receive)) sends_.erase(index);
        receives_.pop_front();
        return true;
      }
      if (index < kSearchDepth) {
        ++index;
      } else {
        pass_over(sends_.front());
        sends_.pop_front();
      }
    }
    return false;
  }

  template <class Outcome>
  bool lose_step(std::uint32_t sends_before_gap, Outcome& outcome) {
    for (const auto& [channel, send] : take_passed()) outcome.unmatched_send(send);
    for (; sends_before_gap > 0; --sends_before_gap) drop_send(outcome);
    in_step_ = false;
    return true;
  }

  /// Drops the half that is behind, until both sides stand at the same sum.
  template <class Outcome>
  bool seek_agreement(Outcome& outcome) {
    if (sends_.empty()) return false;
    Half& send = sends_.front();
    Half& receive = receives_.front();
    if (send.sum == receive.sum) {
      send.after_gap = receive.after_gap = false;
      in_step_ = true;
    } else if (static_cast<std::int32_t>(send.sum - receive.sum) < 0) {
      drop_send(outcome);
    } else {
      drop_receive(outcome);
    }
    return true;
  }

  template <class Outcome>
  void drop_send(Outcome& outcome) {
    outcome.unmatched_send(sends_.front());
    sends_.pop_front();
  }

  template <class Outcome>
  void drop_receive(Outcome& outcome) {
    outcome.unmatched_receive(receives_.front());
    receives_.pop_front();
  }

  bool remove_send(std::uint64_t channel, std::uint32_t request) {
    for (std::uint32_t index = sends_.size(); index-- > 0;) {
      if (sends_[index].channel != channel || sends_[index].request != request) continue;
      if (sends_[index].after_gap) return false;  // its mark must stay
      sends_.erase(index);
      return true;
    }
    if (!passed_) return false;
    for (auto [send, end] = passed_->equal_range(channel); send != end; ++send) {
      if (send->second.request != request) continue;
      passed_->erase(send);
      return true;
    }
    return false;
  }

  Fifo<Half> sends_;
  Fifo<Half> receives_;
  std::unique_ptr<Passed> passed_;  // few links need it, and a large job has very many
  std::uint64_t next_send_sum_ = 0;
  std::uint64_t next_receive_sum_ = 0;
  bool in_step_ = true;
};

}  // namespace waitline
