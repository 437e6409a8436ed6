// Lines up the counts of a job whose probes were loaded while it ran, each at another moment and with messages in
// flight.
//
// A channel's n-th receive takes its (n + k)-th send, for some k. No receive returns before its send began, which
// bounds k from above; and a receive that blocks until a send begins meets that bound. Until that has been seen, the
// channel's halves only count as time. Collectives line up at an operation that all members were in together.
//
// Where tags never repeat, no channel lives to give that evidence. Once two ranks have shown several channels of one
// message each, a send on a new channel is taken to be its first.
#pragma once

#include <deque>
#include <map>
#include <span>
#include <tuple>

#include "core/batch.hpp"

namespace waitline {

class Aligner {
 public:
  /// Takes one run of each rank, all drained in one turn, and rewrites their events.
  void align(std::span<Run> runs);
  /// Halves and collective calls that were passed on as time alone.
  [[nodiscard]] std::uint64_t left_out() const { return left_out_; }

 private:
  struct Sighted {
    JobTime enter;
    JobTime exit;
    std::int64_t index;
    std::uint64_t bytes;
    bool alone;  // in its call

    [[nodiscard]] bool blocked_until(JobTime send) const;
  };

  /// One end of a channel, or one member of a communicator.
  struct Side {
    std::int64_t count = 0;
    std::optional<std::int64_t> first;  // the index from which it is paired
    std::vector<Sighted> seen;

    /// Counts an event, and returns its place after `first` if it has one.
    std::optional<std::int64_t> take(const Event& event, bool is_evidence, bool alone);
  };

  struct Channel {
    Side sends;
    Side receives;
  };

  /// A channel that is paired from its first send. It is forgotten whenever it is empty.
  struct FreshChannel {
    std::uint32_t sends_to_pass = 0;  // in this turn
    std::deque<JobTime> unreceived;   // when each send began
  };

  struct Pair {
    std::map<std::uint64_t, Channel> channels;
    std::map<std::uint64_t, FreshChannel> fresh;
    bool has_fresh_tags = false;
    std::uint64_t sent = 0;  // running sums, made anew
    std::uint64_t received = 0;
  };

  struct Group {
    std::uint32_t size = 0;
    std::uint64_t epoch = 0;
    std::map<WorldRank, Side> members;
  };

  void open_fresh_channels(const Run& run);
  bool pass_fresh(Pair& pair, const Event& event);
  void settle(Pair& pair);
  bool pass_message(WorldRank rank, Event& event, bool alone);
  bool pass_collective(WorldRank rank, Event& event);
  void start_over(WorldRank rank);
  void settle(Channel& channel) const;
  static void settle(Group& group);

  std::map<std::pair<WorldRank, WorldRank>, Pair> pairs_;
  std::map<std::uint64_t, Group> groups_;
  std::size_t channels_ = 0;
  std::size_t fresh_sends_ = 0;
  JobTime known_until_{};
  std::uint64_t left_out_ = 0;
};

}  // namespace waitline
