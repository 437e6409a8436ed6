// Who talks to whom, as shares that add up to 1, so that a quiet phase of a job weighs as much as a busy one.
#pragma once

#include <algorithm>
#include <vector>

#include "agg/ledger.hpp"
#include "core/plan.hpp"

namespace waitline {

/// What a plan costs on a graph.
struct PlanCost {
  double cross_share = 0;
  double balance = 1;  // the busiest aggregator's events over the mean

  /// An imbalance that a partitioner is allowed anyway costs nothing.
  [[nodiscard]] double total() const { return cross_share + std::max(0.0, balance - 1.05); }
};

/// Counts over a short time.
struct InteractionSample {
  std::vector<Edge> edges;
  std::vector<RankLoad> loads;
  std::uint64_t messages = 0;
  std::uint64_t events = 0;

  void add(const Ledger& ledger);
  void clear();
  [[nodiscard]] PlanCost cost(const Owners& owners, std::uint32_t aggregators) const;
};

class InteractionGraph {
 public:
  struct Change {
    double step = 0;   // the share of all weight that this sample moved
    double drift = 0;  // the same since mark()
  };

  explicit InteractionGraph(std::uint32_t ranks) : loads_(ranks) {}

  [[nodiscard]] InteractionGraph copy() const {
    InteractionGraph other(0);
    other.edges_ = edges_.copy();
    other.loads_ = loads_;
    other.empty_ = empty_;
    return other;
  }

  /// Old weights keep the share `keep`, and the sample gets the rest.
  Change blend(const InteractionSample& sample, double keep);
  void mark();
  /// Drops the edges that the last sample did not have.
  void forget_idle_edges();

  [[nodiscard]] std::uint32_t ranks() const { return static_cast<std::uint32_t>(loads_.size()); }
  [[nodiscard]] double load(std::uint32_t rank) const { return loads_[rank].now; }

  /// Calls `visit(rank, rank, share)` once for each pair that talks.
  template <class Visit>
  void for_each_edge(Visit visit) const {
    edges_.for_each([&](std::uint64_t pair, const Weight& weight) {
      visit(static_cast<std::uint32_t>(pair >> 32U), static_cast<std::uint32_t>(pair), double{weight.now});
    });
  }

 private:
  struct Weight {
    float now = 0;
    float marked = 0;
    float sampled = 0;
    bool in_last_sample = false;
  };

  FlatMap<Weight> edges_;
  std::vector<Weight> loads_;
  bool empty_ = true;
};

}  // namespace waitline
