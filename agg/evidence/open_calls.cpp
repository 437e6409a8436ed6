#include "agg/evidence/open_calls.hpp"

#include <algorithm>

namespace waitline {
namespace {

/// Long enough for every half that was sent before to have reached its aggregator.
constexpr Duration kDeadlockAfter = 2s;
/// Of a rank that is on the move, so much of its latest samples says where it is.
constexpr Duration kLatestSamples = 1s;

}  // namespace

Metric metric_of(const OpenCall& call) {
  const auto lacks = [&](Awaits kind) {
    return std::ranges::any_of(call.needs, [&](const Need& need) { return need.kind == kind && !need.met; });
  };
  return waits_for_receiver(call.role) && !lacks(Awaits::kSender) ? Metric::kLateReceiver : wait_in(call.role);
}

bool is_being_ended(const Statuses& statuses) {
  return std::ranges::any_of(statuses,
                             [](const auto& status) { return status && status->ended && !status->finalized; });
}

void OpenCalls::add(const Observation& observation) {
  if (!observation.activity) return;
  activities_[observation.rank] = *observation.activity;
  observed_[raw(observation.rank)] = observation.observed;
}

const Activity* OpenCalls::activity(WorldRank rank, JobTime now) const {
  const auto found = activities_.find(rank);
  return found == activities_.end() || observed_[raw(rank)] < now - kStaleStatus ? nullptr : &found->second;
}

SiteId OpenCalls::origin_of(WorldRank rank, JobTime now, const RankProfiles& profiles) const {
  if (const Activity* steady = activity(rank, now))
    return steady->main_call() != nullptr ? steady->main_call()->site : steady->origin;
  const Interval first = Grid(static_cast<std::uint32_t>(observed_.size())).of(now - kLatestSamples);
  Weights<SiteId> origins;
  profiles.for_each_sample(std::array{RankSpan{rank, first, std::numeric_limits<Interval>::max()}},
                           [&](const Sample& sample, double time) { origins.add(sample.origin, time); });
  return origins.heaviest();
}

std::vector<WorldRank> OpenCalls::polling_since(JobTime moment) const {
  std::vector<WorldRank> ranks;
  for (const auto& [rank, activity] : activities_) {
    if (activity.polls && activity.polls->since <= moment) ranks.push_back(rank);
  }
  return ranks;
}

OpenCalls OpenCalls::with_polls_as_calls(std::span<const WorldRank> polling, JobTime now) const {
  OpenCalls copy = *this;
  for (const WorldRank rank : polling) {
    Activity& activity = copy.activities_.at(rank);
    if (activity.polls) activity.calls = {*activity.polls};
  }
  copy.waits.clear();
  copy.causes.clear();
  copy.find_waits(now);
  return copy;
}

WaitGraph OpenCalls::graph(JobTime now, WaitGraph::Purpose purpose) const {
  return {activities_, static_cast<std::uint32_t>(observed_.size()),
          purpose == WaitGraph::Purpose::kDeadlock ? now - kDeadlockAfter : now, purpose};
}

void OpenCalls::chart(History& history, bool still_hangs) const {
  const RankGroups groups(static_cast<std::uint32_t>(observed_.size()));
  const auto add = [&](WorldRank rank, JobTime since, Duration HistoryCell::* part) {
    if (since >= observed_[raw(rank)]) return;
    history.cover(since, observed_[raw(rank)]);
    history.add(groups.of(rank), since, observed_[raw(rank)], part);
  };
  for (const auto& [rank, activity] : activities_) {
    const OpenCall* call = activity.main_call();
    if (call != nullptr && call->role == Role::kFinalize) continue;
    add(rank, activity.since, &HistoryCell::known);
    if (call != nullptr) add(rank, activity.since, &HistoryCell::communicating);
  }
  for (const OpenWait& wait : waits) {
    add(wait.rank, wait.since, &HistoryCell::waiting);
    if (wait.metric != Metric::kFinalizeWait) continue;
    for (const auto part : {&HistoryCell::known, &HistoryCell::communicating}) add(wait.rank, wait.since, part);
  }
  for (const auto& [rank, call] : hung_calls) {
    if (!still_hangs || activities_.contains(rank)) continue;
    for (const auto part : {&HistoryCell::known, &HistoryCell::communicating, &HistoryCell::waiting})
      add(rank, call.enter, part);
  }
}

void OpenCalls::describe(JobReport& report, bool still_hangs) const {
  const auto set = [&](WorldRank rank, JobTime since) {
    report.ranks.at(raw(rank)).open_waiting = std::max(observed_[raw(rank)] - since, 0ns);
  };
  for (const OpenWait& wait : waits) {
    set(wait.rank, wait.since);
    RankReport& rank = report.ranks.at(raw(wait.rank));
    if (wait.metric == Metric::kFinalizeWait) rank.open_in_finalize = std::exchange(rank.open_waiting, 0ns);
  }
  for (const auto& [rank, call] : hung_calls) {
    if (still_hangs && !activities_.contains(rank)) set(rank, call.enter);
  }
}

void OpenCalls::update(const Statuses& statuses) {
  const JobTime now = newest_of(statuses);
  std::erase_if(activities_, [&](const auto& entry) {
    const JobTime observed = observed_[raw(entry.first)];
    return observed < statuses[raw(entry.first)].value_or(RankStatus{}).observed || observed < now - kStaleStatus;
  });
  waits.clear();
  causes.clear();
  cycle.reset();
  if (std::ranges::none_of(activities_, [](const auto& entry) { return entry.second.main_call() != nullptr; })) return;
  find_waits(now);
  find_cycle(now);
}

void OpenCalls::keep_hung_calls(const Statuses& statuses) {
  if (!is_being_ended(statuses)) hung_calls.clear();
  for (const auto& [rank, activity] : activities_) {
    const OpenCall* call = activity.main_call();
    if (call == nullptr || call->role == Role::kFinalize) continue;
    Event& event = hung_calls[rank];
    event.enter = call->since;
    event.exit = observed_[raw(rank)];
    event.site = call->site;
    event.kind = EventKind::kCall;
    event.flags = kLastOfCall;
  }
}

void OpenCalls::find_waits(JobTime now) {
  const WaitGraph graph = this->graph(now, WaitGraph::Purpose::kBlame);
  std::vector<OpenCause> reaching(graph.size());
  for (const auto& [rank, activity] : activities_) {
    if (graph.needs(raw(rank)).empty()) continue;
    const OpenCall& call = *activity.main_call();
    waits.push_back({rank, call.site, metric_of(call), call.since});
    const Duration waited = std::max(now - call.since, 0ns);
    reaching[raw(rank)] = {rank, nanoseconds(waited), waited};
  }
  const std::vector<WaitGraph::Node> order = graph.in_order(std::vector<bool>(graph.size(), true));
  for (const WaitGraph::Node node : order) {
    const OpenCause& here = reaching[node];
    for (const WaitGraph::Node need : graph.needs(node)) {
      reaching[need].cost += here.cost / static_cast<double>(graph.needs(node).size());
      reaching[need].longest_wait = std::max(reaching[need].longest_wait, here.longest_wait);
    }
    if (node < observed_.size() && graph.needs(node).empty() && here.longest_wait > 0ns)
      causes.push_back({WorldRank{node}, here.cost, here.longest_wait});
  }
  std::ranges::sort(causes, {}, &OpenCause::rank);
  std::vector<WorldRank> roots(graph.size(), kNoRank);
  for (auto node = order.rbegin(); node != order.rend(); ++node)
    roots[*node] = graph.needs(*node).empty() ? WorldRank{*node} : roots[graph.needs(*node).front()];
  for (OpenWait& wait : waits) wait.root = roots[raw(wait.rank)];
}

WaitCycle OpenCalls::cycle_in(const WaitGraph& graph) const {
  const std::vector<bool> blocked = graph.blocked();
  std::vector<bool> in_cycle = blocked;
  for (const WaitGraph::Node victim : graph.in_order(blocked)) in_cycle[victim] = false;
  WaitCycle found;
  for (const auto& [rank, activity] : activities_) {
    if (blocked[raw(rank)]) found.blocked.push_back(rank);
    if (in_cycle[raw(rank)]) found.members.push_back(rank);
  }
  return found;
}

void OpenCalls::find_cycle(JobTime now) {
  WaitCycle found = cycle_in(graph(now, WaitGraph::Purpose::kDeadlock));
  std::uint64_t hash = 0;
  for (const WorldRank rank : found.members)
    hash = combine(hash, static_cast<std::uint64_t>(activities_.at(rank).since.time_since_epoch().count()));
  if (std::exchange(suspected_, hash) == hash && hash != 0) cycle = std::move(found);
}

}  // namespace waitline
