// Lines up the counts of a job whose probes were loaded while it ran, each at another moment and with messages in
// flight.
//
// A channel's n-th receive takes its (n + k)-th send, for some k. No receive returns before its send began, which
// bounds k from above; and a receive that blocks until a send begins meets that bound. Until that has been seen, the
// channel's halves only count as time. Collectives line up at an operation that all members were in together.
#pragma once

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

  struct Pair {
    std::map<std::uint64_t, Channel> channels;
    std::uint64_t sent = 0;  // running sums, made anew
    std::uint64_t received = 0;
  };

  struct Group {
    std::uint32_t size = 0;
    std::uint64_t epoch = 0;
    std::map<WorldRank, Side> members;
  };

  bool pass_message(WorldRank rank, Event& event, bool alone);
  bool pass_collective(WorldRank rank, Event& event);
  void start_over(WorldRank rank);
  void settle(Channel& channel) const;
  static void settle(Group& group);

  std::map<std::pair<WorldRank, WorldRank>, Pair> pairs_;
  std::map<std::uint64_t, Group> groups_;
  std::size_t channels_ = 0;
  JobTime known_until_{};
  std::uint64_t left_out_ = 0;
};

}  // namespace waitline
