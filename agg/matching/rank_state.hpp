// All that is needed to compute one rank's point-to-point waits: its own halves, and those that peers addressed to it.
// It has one owner, and moves between aggregators as a whole.
#pragma once

#include <cstdint>
#include <vector>

#include "agg/blame/timeline.hpp"
#include "agg/matching/link.hpp"
#include "agg/waits/message_waits.hpp"
#include "core/batch.hpp"

namespace waitline {

class RankState {
 public:
  explicit RankState(WorldRank rank) : rank_(rank), waits_(rank), main_timeline_(main_thread_of(rank)) {}

  /// Takes the event at this position of the rank's own stream. Returns false if it has taken it before.
  bool apply(std::uint64_t position, const Event& event, ShardLedger& ledger);
  /// Counts the events before this run that never came, unless they lay in a pause.
  void skip_to(const Run& run, ShardLedger& ledger);
  /// Takes a half of a peer's, unless it has taken it before.
  void deliver(const Copy& copy, ShardLedger& ledger);

  /// Passes on the run's status, samples and activity, unless it has seen them before.
  void observe(const Run& run, ShardLedger& ledger);

  /// No event will follow.
  void finish(ShardLedger& ledger);
  /// Gives up every half that waits for its partner.
  void shed(ShardLedger& ledger);
  /// Hands over the counts that the partition is planned from.
  void flush_interactions(ShardLedger& ledger);

  /// Call it after each run of events, with the time of the last.
  void limit_dependencies(JobTime time, const ExcerptRule& rule) {
    waits_.dependency_filter.follow(main_timeline_.forgotten + main_timeline_.steps.size(), time, rule);
  }
  void keep(const Dependency& dependency) {
    if (waits_.dependency_filter.admits(dependency.at)) main_timeline_.dependencies.push_back(dependency);
  }

  /// These fetch the state into the cache. The second reads what the first has asked for.
  void prefetch_itself() const;
  void prefetch(bool with_timeline) const;

  [[nodiscard]] WorldRank rank() const { return rank_; }
  [[nodiscard]] std::uint64_t next_position() const { return next_position_; }
  Timeline& timeline(std::uint8_t thread) { return thread == 0 ? main_timeline_ : other_timeline(thread); }
  template <class Visit>
  void for_each_timeline(Visit visit) {
    visit(main_timeline_);
    for (Timeline& timeline : other_timelines_) visit(timeline);
  }
  [[nodiscard]] std::size_t pending() const { return halves_ + open_sends_.size() + held_.size() + waits_.pending(); }

 private:
  friend struct StateMap;

  struct Peer {
    WorldRank rank{};
    std::uint64_t next_position = 0;  // in its stream
    Link incoming;
    Link outgoing;
    Traffic recently_sent;
  };

  /// A non-blocking send, until both its completing call and its receive are known.
  struct OpenSend {
    Completion completion;
    WorldRank receiver = kNoRank;  // known once it is paired
    JobTime posted{};
    std::uint64_t bytes = 0;
  };

  struct Incoming;
  struct Outgoing;

  Peer& peer(WorldRank rank);
  Timeline& other_timeline(std::uint8_t thread);
  void note_gap(ShardLedger& ledger);
  void start_send(const Event& event, ShardLedger& ledger);
  void complete_send(const Event& event, ShardLedger& ledger);
  void cancel_send(const Event& event);
  void add_receive(const Event& event, Completion completion, ShardLedger& ledger);
  void hold_receive(const Event& event, ShardLedger& ledger);
  void forget_requests(ShardLedger& ledger);
  template <class Act>
  void end_links(ShardLedger& ledger, Act act);
  [[nodiscard]] bool is_met(const Need& need, const OpenCall& call) const;

  WorldRank rank_;
  MessageWaits waits_;
  std::vector<Peer> peers_;
  FlatMap<std::uint32_t> peer_index_;
  FlatMap<OpenSend> open_sends_;  // by request
  FlatMap<Completion> held_;      // by request
  std::uint64_t next_position_ = 0;
  std::uint64_t halves_ = 0;  // in all links
  std::uint64_t recent_events_ = 0;
  Timeline main_timeline_;
  std::vector<Timeline> other_timelines_;
  JobTime observed_ = JobTime::min();
};

}  // namespace waitline
