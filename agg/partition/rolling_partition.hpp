// Decides when one job's plan should change. docs/partition.md explains the rules.
#pragma once

#include <optional>

#include "agg/partition/interaction_graph.hpp"

namespace waitline {

class RollingPartition {
 public:
  RollingPartition(std::uint32_t ranks, std::uint32_t aggregators, JobTime now)
      : graph_(ranks), aggregators_(aggregators), sample_began_(now) {}

  void add(const Ledger& ledger) { sample_.add(ledger); }
  /// Call after each step that counted interactions. Returns better owners, if moving to them pays.
  std::optional<Owners> decide(const Owners& current, JobTime now);

 private:
  [[nodiscard]] bool pays(const Owners& current, const Owners& candidate, Duration sampled) const;
  void adapt_memory(bool adopted);
  void consider_proposal(const Owners& current, InteractionGraph::Change change);

  InteractionGraph graph_;
  InteractionSample sample_;
  std::uint32_t aggregators_;
  JobTime sample_began_;
  std::optional<Owners> candidate_;
  // These count samples.
  std::uint32_t memory_ = 1;  // it grows while plans are short-lived, until the graph covers a whole cycle of phases
  std::uint32_t plan_age_ = 0;
  std::uint32_t unsettled_for_ = 0;
  std::uint32_t rest_ = 0;  // before the next proposal
  std::uint32_t rejections_ = 0;
  bool has_moved_ = false;
};

}  // namespace waitline
