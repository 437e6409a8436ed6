#include "agg/budget/extrapolation.hpp"

#include <cmath>

namespace waitline {
namespace {

/// The other metrics are measured in a pause too, or belong to the job's start and end.
bool recurs_with_calls(const MetricInfo& entry) {
  return entry.group <= MetricGroup::kCompletion || entry.group == MetricGroup::kBlame ||
         entry.metric == Metric::kOverlap || entry.metric == Metric::kInMpiFile;
}

/// The part of a sum between two multiples of it. Rounding errors do not add up over consecutive parts.
struct Portion {
  double from = 0;
  double to = 0;

  std::uint64_t operator()(std::uint64_t count) const {
    const auto whole = static_cast<double>(count);
    return static_cast<std::uint64_t>(std::llround(whole * to) - std::llround(whole * from));
  }
  TimeSum operator()(TimeSum time) const { return TimeSum{std::trunc(time.count() * (to - from))}; }
  Traffic operator()(const Traffic& traffic) const { return {(*this)(traffic.messages), (*this)(traffic.bytes)}; }
  MetricTimes operator()(const MetricTimes& times) const {
    MetricTimes part;
    for (const MetricInfo& entry : kMetrics)
      part[entry.metric] = recurs_with_calls(entry) ? (*this)(times[entry.metric]) : TimeSum{};
    return part;
  }
  SiteTotals operator()(const SiteTotals& totals) const {
    // Only calls have both. The threads' barriers are still counted, and the time between calls is still sampled.
    const bool is_call = totals.calls > 0 && totals.time > 0ns;
    return {is_call ? (*this)(totals.calls) : 0, is_call ? (*this)(totals.time) : TimeSum{}, (*this)(totals.sent),
            totals.sent_to, (*this)(totals.metrics)};
  }
};

}  // namespace

void Extrapolation::add(const Ledger& ledger, std::uint32_t ranks) {
  if (!open_) return;
  Ledger& sum = open_->ledger;
  ledger.by_rank.for_each([&](std::uint64_t rank, const MetricTimes& times) { sum.by_rank[rank] += times; });
  ledger.by_site.for_each([&](std::uint64_t site, const SiteTotals& totals) { sum.by_site[site] += totals; });
  sum.matched += ledger.matched;
  const RankGroups groups(ranks);
  for (const Edge& edge : ledger.edges) {
    const std::pair ends(groups.of(edge.from), groups.of(edge.to));
    open_->edges.try_emplace(ends, Edge{edge.from, edge.to}).first->second.traffic += edge.traffic;
  }
  open_->groups.resize(groups.count());
  ledger.history.add_up(open_->groups);
}

std::optional<Ledger> Extrapolation::advance(const Budget& budget, JobTime horizon, std::uint32_t ranks,
                                             std::uint32_t level) {
  const Pause& latest = budget.pause();
  if (latest.from != pause_.from && horizon > latest.from) {
    closed_ = std::exchange(open_, Sums{});
    estimated_until_ = latest.from;
    pause_ = latest;
  }
  if (latest.from == pause_.from) pause_.until = latest.until;
  if (!budget.is_exceeded() && horizon >= latest.until) open_.reset();
  if (budget.is_exceeded() && !open_) open_ = Sums{horizon};

  const JobTime from = estimated_until_;
  const JobTime to = std::min(horizon, pause_.until);
  if (to <= from) return std::nullopt;
  paused_ += to - from;
  estimated_until_ = to;
  // The next stretch begins where the pause ends.
  if (open_) open_->from = to;
  if (!closed_) return std::nullopt;

  const Duration stretch = pause_.from - closed_->from;
  const Portion portion{ratio(from - pause_.from, stretch), ratio(to - pause_.from, stretch)};
  Ledger estimate{.matched = portion(closed_->ledger.matched), .history = {RankGroups(ranks).count(), level}};
  closed_->ledger.by_rank.for_each(
      [&](std::uint64_t rank, const MetricTimes& times) { estimate.by_rank[rank] = portion(times); });
  closed_->ledger.by_site.for_each(
      [&](std::uint64_t site, const SiteTotals& totals) { estimate.by_site[site] = portion(totals); });
  for (const auto& [ends, edge] : closed_->edges) estimate.edges.push_back({edge.from, edge.to, portion(edge.traffic)});
  estimate.history.cover(from, to);
  for (std::uint32_t group = 0; group < closed_->groups.size(); ++group) {
    for (const auto part : {&HistoryCell::known, &HistoryCell::communicating, &HistoryCell::waiting})
      estimate.history.spread(group, from, to, part, scaled(closed_->groups[group].*part, portion.to - portion.from));
  }
  return estimate;
}

}  // namespace waitline
