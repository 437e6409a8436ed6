#include "agg/partition/rolling_partition.hpp"

#include <cmath>

#include "agg/partition/planner.hpp"

namespace waitline {
namespace {

/// A sample has at least this many events for each rank, so a slow job is followed slowly.
constexpr std::uint64_t kEventsPerRank = 8;
constexpr double kKeep = 0.35;
constexpr double kNewPattern = 0.1;
constexpr double kSettled = 0.1;
constexpr std::uint32_t kLongestUnsettled = 4;
constexpr std::uint32_t kShortLife = 15;
constexpr std::uint32_t kLongLife = 300;
constexpr std::uint32_t kLongestMemory = 256;
constexpr std::uint32_t kRanksPerSampleOfRest = 4096;  // METIS's time grows with the graph

constexpr double kLeastRelativeGain = 0.12;
constexpr double kLeastGain = 0.01;
/// Moving a rank costs about as much as this many crossing events, and must be earned back within the horizon.
constexpr double kEventsPerMove = 40;
constexpr Duration kHorizon = 10s;

}  // namespace

std::optional<Owners> RollingPartition::decide(const Owners& current, JobTime now) {
  if (sample_.events < kEventsPerRank * graph_.ranks()) return std::nullopt;
  const InteractionGraph::Change change = graph_.blend(sample_, std::pow(kKeep, 1.0 / memory_));
  const Duration sampled = now - std::exchange(sample_began_, now);
  std::optional<Owners> next;
  if (candidate_ && candidate_->is_ready) next = std::move(std::exchange(candidate_, nullptr)->owners);
  if (!next) {
    if (!candidate_) consider_proposal(current, change);
  } else if (pays(current, *next, sampled)) {
    rejections_ = 0;
  } else {
    // A pattern that is only noise would otherwise keep METIS busy.
    rest_ += 1U << std::min(rejections_++, 2U);
    next.reset();
  }
  adapt_memory(next.has_value());
  sample_.clear();
  return next;
}

void RollingPartition::consider_proposal(const Owners& current, InteractionGraph::Change change) {
  unsettled_for_ = change.drift > kNewPattern ? unsettled_for_ + 1 : 0;
  if (rest_ > 0) {
    --rest_;
    return;
  }
  if (unsettled_for_ == 0 || (change.step > kSettled && unsettled_for_ <= kLongestUnsettled)) return;
  // What is left of the last pattern weighs little, but misleads METIS as it merges neighbours.
  if (memory_ == 1 && change.step <= kSettled) graph_.forget_idle_edges();
  propose(current);
  graph_.mark();
  unsettled_for_ = 0;
  rest_ = graph_.ranks() / kRanksPerSampleOfRest + 2 * (memory_ - 1);
}

void RollingPartition::propose(const Owners& current) {
  candidate_ = std::make_shared<Proposal>(graph_.copy(), current);
  planner_([proposal = candidate_, aggregators = aggregators_] {
    proposal->owners = propose_owners(proposal->graph, aggregators, proposal->owners);
    proposal->is_ready = true;
  });
}

/// Judged on a sample that the candidate was not made from, so that fitting noise gains nothing.
bool RollingPartition::pays(const Owners& current, const Owners& candidate, Duration sampled) const {
  const PlanCost before = sample_.cost(current, aggregators_);
  const double gain = before.total() - sample_.cost(candidate, aggregators_).total();
  const double events_ahead =
      static_cast<double>(sample_.events) * seconds(kHorizon) / seconds(std::max<Duration>(sampled, 1ms));
  return gain > kLeastGain + kLeastRelativeGain * before.cross_share + (before.total() - before.cross_share) / 20 &&
         gain * events_ahead > kEventsPerMove * count_moved(current, candidate);
}

void RollingPartition::adapt_memory(bool adopted) {
  ++plan_age_;
  if (adopted) {
    if (std::exchange(has_moved_, true) && plan_age_ < kShortLife * memory_)
      memory_ = std::min(2 * memory_, kLongestMemory);
    plan_age_ = 0;
  } else if (plan_age_ % (kLongLife * memory_) == 0) {
    memory_ = std::max(memory_ / 2, 1U);
  }
}

}  // namespace waitline
