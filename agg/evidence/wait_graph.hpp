// Who waits for whom right now. A call waits for a peer only where that peer has posted no matching half.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "core/activity.hpp"

namespace waitline {

/// Of the ranks that have stood still for a while. Every other rank is taken to be on the move.
using Activities = std::map<WorldRank, Activity>;

class WaitGraph {
 public:
  /// The first nodes are the ranks. The others are calls, collective operations, and "any rank".
  using Node = std::uint32_t;

  enum class Purpose : bool {
    kBlame,     // only main threads count, and a guess is better than no culprit
    kDeadlock,  // whatever might let a rank go on does
  };

  /// Calls that were entered after `entered_by` wait for nobody.
  WaitGraph(const Activities& activities, std::uint32_t ranks, JobTime entered_by, Purpose purpose);

  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] const std::vector<Node>& needs(Node node) const { return nodes_[node].needs; }
  /// By node: whether it can never go on.
  [[nodiscard]] std::vector<bool> blocked() const;
  /// Those of some nodes that lie neither on a cycle nor behind one, each before all that it needs.
  [[nodiscard]] std::vector<Node> in_order(const std::vector<bool>& among) const;
  /// The ranks that a rank's calls need, without those in between. None for a wildcard.
  [[nodiscard]] std::vector<WorldRank> peers_of(WorldRank rank) const;

 private:
  struct Waiter {
    std::vector<Node> needs;  // with none, it can go on
    bool needs_all = false;
  };

  Node add(Waiter waiter);
  Waiter waiter_of(WorldRank rank, const OpenCall& call);
  [[nodiscard]] bool is_met(WorldRank rank, const Need& need) const;
  Node operation(const Need& need, Role role);

  const Activities& activities_;
  std::uint32_t ranks_;
  Purpose purpose_;
  std::vector<Waiter> nodes_;
  Node anyone_;
  std::multimap<WorldRank, Envelope> open_sends_;  // by receiver; the peer is the sender
  std::map<std::tuple<std::uint64_t, std::uint32_t, Role>, Node> operations_;
};

}  // namespace waitline
