// Decides when one job's plan should change. docs/partition.md explains the rules.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "agg/partition/interaction_graph.hpp"

namespace waitline {

/// Runs some work now or later, on any thread.
using Executor = std::function<void(std::function<void()>)>;
inline void run_at_once(const std::function<void()>& work) { work(); }

class RollingPartition {
 public:
  RollingPartition(std::uint32_t ranks, std::uint32_t aggregators, JobTime now, Executor planner = run_at_once)
      : graph_(ranks), aggregators_(aggregators), sample_began_(now), planner_(std::move(planner)) {}

  void add(const Ledger& ledger) { sample_.add(ledger); }
  /// Call after each step that counted interactions. Returns better owners, if moving to them pays.
  std::optional<Owners> decide(const Owners& current, JobTime now);

 private:
  /// The planner has it until it is ready.
  struct Proposal {
    Proposal(InteractionGraph of, Owners current) : graph(std::move(of)), owners(std::move(current)) {}

    InteractionGraph graph;
    Owners owners;
    std::atomic<bool> is_ready = false;
  };

  void propose(const Owners& current);
  [[nodiscard]] bool pays(const Owners& current, const Owners& candidate, Duration sampled) const;
  void adapt_memory(bool adopted);
  void consider_proposal(const Owners& current, InteractionGraph::Change change);

  InteractionGraph graph_;
  InteractionSample sample_;
  std::uint32_t aggregators_;
  JobTime sample_began_;
  Executor planner_;
  std::shared_ptr<Proposal> candidate_;
  // These count samples.
  std::uint32_t memory_ = 1;  // it grows while plans are short-lived, until the graph covers a whole cycle of phases
  std::uint32_t plan_age_ = 0;
  std::uint32_t unsettled_for_ = 0;
  std::uint32_t rest_ = 0;  // before the next proposal
  std::uint32_t rejections_ = 0;
  bool has_moved_ = false;
};

}  // namespace waitline
