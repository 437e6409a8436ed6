#include "agg/hangs/standstill.hpp"

#include <algorithm>
#include <set>

namespace waitline {
namespace {

/// Long enough for every half that was sent before to have reached its aggregator.
constexpr Duration kDeadlockAfter = 2s;
constexpr std::size_t kMostCallsListed = 16;

Metric metric_of(const OpenCall& call) {
  const auto lacks = [&](Awaits kind) {
    return std::ranges::any_of(call.needs, [&](const Need& need) { return need.kind == kind && !need.met; });
  };
  return waits_for_receiver(call.role) && !lacks(Awaits::kSender) ? Metric::kLateReceiver : wait_in(call.role);
}

}  // namespace

void Standstill::add(const Sighting& sighting) {
  if (!sighting.activity) return;
  activities_[sighting.rank] = *sighting.activity;
  observed_[raw(sighting.rank)] = sighting.observed;
}

const Activity* Standstill::activity(WorldRank rank) const {
  const auto found = activities_.find(rank);
  return found == activities_.end() ? nullptr : &found->second;
}

void Standstill::chart(History& history, bool still_hangs) const {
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
    if (call != nullptr) add(rank, activity.since, &HistoryCell::in_mpi);
  }
  for (const OpenWait& wait : waits) {
    if (wait.metric != Metric::kFinalizeWait) add(wait.rank, wait.since, &HistoryCell::waiting);
  }
  for (const auto& [rank, call] : hung_calls) {
    if (!still_hangs || activities_.contains(rank)) continue;
    for (const auto part : {&HistoryCell::known, &HistoryCell::in_mpi, &HistoryCell::waiting})
      add(rank, call.enter, part);
  }
}

void Standstill::look(const Statuses& statuses, bool lost_events, Duration stall_after, const SiteTable& sites) {
  const JobTime now = newest_of(statuses);
  std::erase_if(activities_, [&](const auto& entry) {
    const JobTime observed = observed_[raw(entry.first)];
    return observed < statuses[raw(entry.first)].value_or(RankStatus{}).observed || observed < now - kStaleStatus;
  });
  waits.clear();
  causes.clear();
  hang.reset();
  if (std::ranges::none_of(activities_, [](const auto& entry) { return entry.second.main_call() != nullptr; })) return;
  const WaitGraph graph(activities_, static_cast<std::uint32_t>(statuses.size()), now, WaitGraph::Purpose::kBlame);
  find_waits(graph, now);
  hang = find_deadlock(now, lost_events, sites);
  if (!hang) hang = find_stall(graph, statuses, stall_after, sites);
  // A hung job is ended rank by rank.
  if (hang &&
      std::ranges::none_of(statuses, [](const auto& status) { return status && status->ended && !status->finalized; }))
    hung_calls.clear();
  if (hang) note_hung_calls();
}

void Standstill::note_hung_calls() {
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

void Standstill::find_waits(const WaitGraph& graph, JobTime now) {
  std::vector<OpenCause> reaching(graph.size());
  for (const auto& [rank, activity] : activities_) {
    if (graph.needs(raw(rank)).empty()) continue;
    const OpenCall& call = *activity.main_call();
    waits.push_back({rank, call.site, metric_of(call), call.since});
    const Duration waited = std::max(now - call.since, 0ns);
    reaching[raw(rank)] = {rank, call.role == Role::kFinalize ? 0 : nanoseconds(waited), waited};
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

Duration Standstill::list_calls(Hang& found, const WaitGraph& graph, JobTime now, const SiteTable& sites) const {
  struct Group {
    std::vector<WorldRank> ranks;
    std::set<WorldRank> waits_for;
  };
  Duration lost{};
  // The calls of those to blame come first, and each is listed apart unless there are many.
  std::map<std::tuple<bool, WorldRank, SiteId>, Group> groups;
  for (const WorldRank rank : found.waits.waiting) {
    const OpenCall& call = *activities_.at(rank).main_call();
    const bool causes_it = std::ranges::binary_search(found.waits.causing, rank);
    Group& group = groups[{!causes_it, causes_it && found.waits.causing.size() <= kMostCallsListed / 2 ? rank : kNoRank,
                           call.site}];
    group.ranks.push_back(rank);
    for (const WorldRank peer : graph.peers_of(rank)) group.waits_for.insert(peer);
    lost += now - call.since;
  }
  for (const auto& [key, group] : groups) {
    const SiteId site = std::get<SiteId>(key);
    if (found.stuck.size() < kMostCallsListed)
      found.stuck.push_back(
          {group.ranks, sites.name_of(site), sites.place_of(site), {group.waits_for.begin(), group.waits_for.end()}});
  }
  const auto in_finalize = [](const StuckCall& call) { return call.call == "MPI_Finalize"; };
  const auto first = std::ranges::find_if_not(found.stuck, in_finalize);
  const StuckCall& main = first == found.stuck.end() ? found.stuck.front() : *first;
  found.waits.where = main.place;
  found.waits.call = main.call;
  found.waits.wait = metric_of(*activities_.at(main.ranks.front()).main_call());
  found.waits.share = 1;
  found.waits.in_other_calls =
      std::ranges::any_of(found.is_knot() ? found.waits.causing : found.waits.waiting, [&](WorldRank rank) {
        return activities_.at(rank).main_call()->site != activities_.at(main.ranks.front()).main_call()->site;
      });
  return lost;
}

std::optional<Finding> Standstill::find_deadlock(JobTime now, bool lost_events, const SiteTable& sites) {
  const WaitGraph graph(activities_, static_cast<std::uint32_t>(observed_.size()), now - kDeadlockAfter,
                        WaitGraph::Purpose::kDeadlock);
  const std::vector<bool> blocked = graph.blocked();
  std::vector<bool> in_knot = blocked;
  for (const WaitGraph::Node victim : graph.in_order(blocked)) in_knot[victim] = false;
  Hang found;
  std::uint64_t knot = 0;
  std::vector<WorldRank> threaded;
  for (const auto& [rank, activity] : activities_) {
    if (blocked[raw(rank)]) found.waits.waiting.push_back(rank);
    if (!in_knot[raw(rank)]) continue;
    found.waits.causing.push_back(rank);
    knot = combine(knot, static_cast<std::uint64_t>(activity.since.time_since_epoch().count()));
    if (activity.others != OtherCallers::kNone) threaded.push_back(rank);
  }
  if (std::exchange(suspected_, knot) != knot || knot == 0) return std::nullopt;
  Finding finding{.reason = Reason::kDeadlock, .lost = list_calls(found, graph, now, sites)};
  found.waits.cause.place = found.waits.where;
  finding.facts = std::move(found);
  if (lost_events) {
    finding.caveat = Note{NoteKind::kMessageMayBeLost};
  } else if (!threaded.empty()) {
    finding.caveat = Note{NoteKind::kOtherThreads, threaded};
  }
  if (finding.caveat) finding.reason = Reason::kStall;
  return finding;
}

std::optional<Finding> Standstill::find_stall(const WaitGraph& graph, const Statuses& statuses, Duration stall_after,
                                              const SiteTable& sites) const {
  const JobTime now = newest_of(statuses);
  Hang found;
  for (const OpenWait& wait : waits) {
    if (wait.since > now - stall_after) return std::nullopt;
    found.waits.waiting.push_back(wait.rank);
  }
  std::vector<WorldRank> unknown;
  for (std::uint32_t index = 0; index < statuses.size(); ++index) {
    const WorldRank rank{index};
    if (!graph.needs(index).empty()) continue;
    const Activity* steady = activity(rank);
    const bool silent = !statuses[index] || (!statuses[index]->ended && statuses[index]->observed < now - kStaleStatus);
    if (!silent && (steady == nullptr || steady->since > now - stall_after)) return std::nullopt;
    if (silent) unknown.push_back(rank);
    if (std::ranges::binary_search(causes, rank, {}, &OpenCause::rank)) found.waits.causing.push_back(rank);
  }
  if (found.waits.causing.empty() || found.waits.waiting.empty()) return std::nullopt;
  Finding finding{.reason = Reason::kStall, .lost = list_calls(found, graph, now, sites)};
  finding.facts = std::move(found);
  if (!unknown.empty()) finding.caveat = Note{NoteKind::kSilentRanks, unknown};

  return finding;
}

}  // namespace waitline
