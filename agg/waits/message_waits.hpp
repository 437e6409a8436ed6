// Books one rank's late-sender and late-receiver waits. A call stays here until the partners of its halves are known.
#pragma once

#include <cstdint>

#include "agg/matching/link.hpp"
#include "agg/shard_ledger.hpp"
#include "agg/waits/poll_runs.hpp"
#include "agg/waits/wrong_order.hpp"

namespace waitline {

class MessageWaits {
 public:
  explicit MessageWaits(WorldRank rank) : rank_(rank) {}

  /// These add a half to the call of the event.
  Completion expect_sender(const Event& event);
  Completion expect_receiver(const Event& event);
  void note_send() { has_sent_ = true; }
  /// Takes each call's last event.
  void end_call(const Event& event, ShardLedger& ledger) {
    if (event.role == Role::kPoll || !polls_.empty()) [[unlikely]]
      follow_polls(event);
    end_call(ledger);
  }
  /// Events are missing here, so no call or run of polls goes on.
  void note_gap(ShardLedger& ledger);

  void sender_known(Completion receive, WorldRank sender, const Half& send, bool peek, ShardLedger& ledger);
  void sender_lost(Completion receive, ShardLedger& ledger);
  void receiver_known(Completion send, WorldRank receiver, JobTime posted, std::uint64_t bytes, ShardLedger& ledger);
  void receiver_lost(Completion send, ShardLedger& ledger);

  void prefetch() const {
    calls_.prefetch();
    receiving_.prefetch();
  }

  [[nodiscard]] std::uint32_t pending() const { return calls_.size() + polls_.size(); }

  DependencyFilter dependency_filter;

 private:
  friend struct StateMap;

  /// The largest wait of a call so far; of equal ones, that of its first half.
  struct Largest {
    Duration wait{};
    std::uint32_t place = 0;
    WorldRank culprit = kNoRank;
    JobTime culprit_entered{};

    bool offer(const Largest& other) {
      if (other.wait < wait || (other.wait == wait && other.place >= place)) return false;
      *this = other;
      return true;
    }
  };

  struct Call {
    JobTime enter{};
    JobTime exit{};
    SiteId site{};
    Largest late_sender;
    Largest late_receiver;
    JobTime late_send_recorded{};
    JobTime oldest_send_recorded = JobTime::max();
    std::uint32_t open_receives = 1;  // one more than its halves until the call's last event
    std::uint32_t open_sends = 1;     // one more than its halves until its receives are done
    Role role = Role::kTimed;
    std::uint8_t thread = 0;
    bool in_receiving = false;
    bool lost_a_sender = false;
    bool follows_send = false;
  };

  struct LargeMessage {
    WorldRank peer{};
    std::uint64_t bytes = 0;
  };
  using LargeMessages = std::vector<LargeMessage>;

  void note_if_large(Slot slot, LargeMessage message, JobTime peer_began);
  void pass_on_transfers(Slot slot, ShardLedger& ledger);
  void end_call(ShardLedger& ledger);
  void follow_polls(const Event& event);
  void book_polls(Slot slot, ShardLedger& ledger);
  Call& current_call(const Event& event);
  void book_send(const Call& call, ShardLedger& ledger) const;

  void close_receive(Slot slot, ShardLedger& ledger);
  void close_send(Slot slot, ShardLedger& ledger);
  void check_order(ShardLedger& ledger);

  WorldRank rank_;
  Slab<Call> calls_;
  Fifo<Slot> receiving_;  // calls that completed a receive, in order, for the wrong-order rule
  WrongOrder wrong_order_;
  PollRuns polls_;
  std::map<Slot, PollRuns::Run> polls_before_;  // a poll that found a message
  std::map<Slot, LargeMessages> large_messages_;
  Slot current_ = kNoSlot;
  std::uint32_t next_place_ = 0;
  bool has_sent_ = false;  // since the last receive
};

}  // namespace waitline
