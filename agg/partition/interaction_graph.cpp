#include "agg/partition/interaction_graph.hpp"

#include <cmath>

namespace waitline {
namespace {

/// A denser pattern has no good partition anyway.
constexpr std::size_t kMaxEdgesPerRank = 64;
/// Of the mean weight. A lighter edge is forgotten.
constexpr double kFaded = 0.01;

}  // namespace

void InteractionSample::add(const Ledger& ledger) {
  edges.insert(edges.end(), ledger.edges.begin(), ledger.edges.end());
  loads.insert(loads.end(), ledger.loads.begin(), ledger.loads.end());
  for (const Edge& edge : ledger.edges) messages += edge.traffic.messages;
  for (const RankLoad& load : ledger.loads) events += load.events;
}

void InteractionSample::clear() {
  edges.clear();
  loads.clear();
  messages = events = 0;
}

PlanCost InteractionSample::cost(const Owners& owners, std::uint32_t aggregators) const {
  std::uint64_t crossing = 0;
  for (const Edge& edge : edges) crossing += owners[raw(edge.from)] != owners[raw(edge.to)] ? edge.traffic.messages : 0;
  std::vector<std::uint64_t> by_owner(aggregators);
  for (const RankLoad& load : loads) by_owner[raw(owners[raw(load.rank)])] += load.events;
  return {ratio(crossing, messages), events == 0 ? 1 : ratio(std::ranges::max(by_owner) * aggregators, events)};
}

InteractionGraph::Change InteractionGraph::blend(const InteractionSample& sample, double keep) {
  if (std::exchange(empty_, false)) keep = 0;
  const auto per_message = static_cast<float>(ratio(1, sample.messages));
  for (const Edge& edge : sample.edges) {
    if (edge.from == edge.to) continue;
    const std::uint64_t pair =
        std::uint64_t{raw(std::min(edge.from, edge.to))} << 32U | raw(std::max(edge.from, edge.to));
    Weight* weight = edges_.size() < kMaxEdgesPerRank * loads_.size() ? &edges_[pair] : edges_.find(pair);
    if (weight != nullptr) weight->sampled += static_cast<float>(edge.traffic.messages) * per_message;
  }
  for (const RankLoad& load : sample.loads)
    loads_[raw(load.rank)].sampled += static_cast<float>(ratio(load.events, sample.events));

  const auto update = [keep](Weight& weight, Change& change) {
    weight.in_last_sample = weight.sampled > 0;
    const auto blended = static_cast<float>(keep * weight.now + (1 - keep) * std::exchange(weight.sampled, 0));
    change.step += std::abs(blended - std::exchange(weight.now, blended)) / 2;
    change.drift += std::abs(blended - weight.marked) / 2;
  };
  Change of_edges;
  Change of_loads;
  std::vector<std::uint64_t> faded;
  const double lightest = kFaded * (1 - keep) * ratio(1, edges_.size());
  edges_.for_each([&](std::uint64_t pair, Weight& weight) {
    update(weight, of_edges);
    if (weight.now < lightest) faded.push_back(pair);
  });
  for (const std::uint64_t pair : faded) edges_.erase(pair);
  for (Weight& load : loads_) update(load, of_loads);
  return {std::max(of_edges.step, of_loads.step), std::max(of_edges.drift, of_loads.drift)};
}

void InteractionGraph::forget_idle_edges() {
  std::vector<std::uint64_t> idle;
  edges_.for_each([&](std::uint64_t pair, const Weight& weight) {
    if (!weight.in_last_sample) idle.push_back(pair);
  });
  for (const std::uint64_t pair : idle) edges_.erase(pair);
}

void InteractionGraph::mark() {
  edges_.for_each([](std::uint64_t, Weight& weight) { weight.marked = weight.now; });
  for (Weight& load : loads_) load.marked = load.now;
}

}  // namespace waitline
