// The halves on a Link that wait for their partners, where there are several or a gap.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "core/containers/fifo.hpp"
#include "core/containers/slab.hpp"
#include "core/event.hpp"

namespace waitline {

/// Names the call that completed a half, and the half's place in that call.
struct Completion {
  Slot call = kNoSlot;
  std::uint32_t place = 0;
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

  /// Copying a half as a whole, just after its fields were stored one by one, stalls the processor.
  void copy_fields(const Half& other) {
    channel = other.channel;
    sum = other.sum;
    bytes = other.bytes;
    entered = other.entered;
    recorded = other.recorded;
    completion = other.completion;
    request = other.request;
    flags = other.flags;
    after_gap = other.after_gap;
  }

  [[nodiscard]] bool peeks() const { return (flags & kPeek) != 0; }
  [[nodiscard]] bool fits(const Envelope& pattern) const {
    return pattern.accepts(
        {static_cast<std::uint32_t>(channel >> 32U), static_cast<std::int32_t>(channel), pattern.peer});
  }
};

/// A copy of all that waits on a link.
struct WaitingHalves {
  std::vector<Half> sends;
  std::vector<Half> receives;
  std::vector<Half> passed;
  bool in_step = true;

  [[nodiscard]] std::size_t size() const { return sends.size() + receives.size() + passed.size(); }
};

class LinkQueues {
 public:
  template <class Outcome>
  void add_send(const Half& send, Outcome& outcome) {
    sends_.add_place().copy_fields(send);
    advance(outcome);
  }

  template <class Outcome>
  void add_receive(const Half& receive, Outcome& outcome) {
    receives_.add_place().copy_fields(receive);
    advance(outcome);
  }

  /// Only while it is idle.
  void begin_with(const Half& half, bool sends) { (sends ? sends_ : receives_).push_back(half); }
  [[nodiscard]] bool idle() const {
    return sends_.empty() && receives_.empty() && in_step_ && (!passed_ || passed_->empty());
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

  [[nodiscard]] bool has_send(const Envelope& pattern) const {
    return has(sends_, pattern) ||
           (passed_ && std::ranges::any_of(*passed_, [&](const auto& entry) { return entry.second.fits(pattern); }));
  }
  [[nodiscard]] bool has_receive(const Envelope& pattern) const { return has(receives_, pattern); }

  template <class Outcome>
  void finish(Outcome& outcome) {
    while (!receives_.empty()) {
      drop_receive(outcome);
      advance(outcome);
    }
    abandon(outcome);
  }

  template <class Outcome>
  void abandon(Outcome& outcome) {
    if (sends_.empty() && receives_.empty() && (!passed_ || passed_->empty())) return;
    lose_step(sends_.size(), outcome);
    while (!receives_.empty()) drop_receive(outcome);
    sends_ = {};
    receives_ = {};
  }

  [[nodiscard]] WaitingHalves waiting() const {
    WaitingHalves halves{.in_step = in_step_};
    for (std::uint32_t index = 0; index < sends_.size(); ++index) halves.sends.push_back(sends_[index]);
    for (std::uint32_t index = 0; index < receives_.size(); ++index) halves.receives.push_back(receives_[index]);
    if (!passed_) return halves;
    for (const auto& [channel, send] : *passed_) halves.passed.push_back(send);
    return halves;
  }

  /// Only while it is idle.
  void take_up(const WaitingHalves& halves) {
    for (const Half& send : halves.sends) sends_.push_back(send);
    for (const Half& receive : halves.receives) receives_.push_back(receive);
    for (const Half& send : halves.passed) pass_over(send);
    in_step_ = halves.in_step;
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

  static bool has(const Fifo<Half>& halves, const Envelope& pattern) {
    for (std::uint32_t index = 0; index < halves.size(); ++index) {
      if (halves[index].fits(pattern)) return true;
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
        if (!receive.peeks()) passed_->erase(send);
        receives_.pop_front();
        return true;
      }
    }
    for (std::uint32_t index = 0; index < sends_.size();) {
      const Half& send = sends_[index];
      if (send.after_gap) return lose_step(index, outcome);
      if (send.channel == receive.channel) {
        outcome.paired(send, receive);
        if (!receive.peeks()) sends_.erase(index);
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

  Fifo<Half> sends_;
  Fifo<Half> receives_;
  std::unique_ptr<Passed> passed_;
  bool in_step_ = true;
};

}  // namespace waitline
