#include "agg/detectors/hangs/stuck_calls.hpp"

#include <set>

#include "agg/detectors/causes/explain.hpp"

namespace waitline {
namespace {

/// Each takes a pass over its samples.
constexpr std::size_t kMostRanksLocated = 64;

Cause code_of(const std::vector<WorldRank>& ranks, const HangEvidence& evidence) {
  const SiteId origin = evidence.calls.origin_of(ranks.front(), evidence.now, evidence.profiles);
  Claim claim{.time = 1};
  claim.origins.add(origin, 1);
  claim.paths.add(origin, 1);
  const Sides all_samples{spans_of(ranks, std::numeric_limits<Interval>::min(), std::numeric_limits<Interval>::max())};
  return explain(claim, all_samples, {.profiles = evidence.profiles, .sites = evidence.sites}).waits.cause;
}

}  // namespace

Finding finding_of_hang(Reason reason, Hang hang, const WaitGraph& graph, const HangEvidence& evidence) {
  struct Together {
    std::vector<WorldRank> ranks;
    std::set<WorldRank> waits_for;
  };
  const auto call_of = [&](WorldRank rank) -> const OpenCall& {
    return *evidence.calls.activity(rank, evidence.now)->main_call();
  };
  Bottleneck& waits = hang.waits;
  Finding finding{.reason = reason};
  // The calls of those to blame come first, and each is listed apart unless there are many.
  std::map<std::tuple<bool, WorldRank, SiteId>, Together> lines;
  for (const WorldRank rank : waits.waiting) {
    const bool causes_it = std::ranges::binary_search(waits.causing, rank);
    const bool stands_apart = causes_it && waits.causing.size() <= kMostCallsListed / 2;
    Together& line = lines[{!causes_it, stands_apart ? rank : kNoRank, call_of(rank).site}];
    line.ranks.push_back(rank);
    for (const WorldRank peer : graph.peers_of(rank)) line.waits_for.insert(peer);
    finding.lost += evidence.now - call_of(rank).since;
  }
  for (const auto& [key, line] : lines) {
    const SiteId site = std::get<SiteId>(key);
    if (hang.stuck.size() == kMostCallsListed) break;
    hang.stuck.push_back({line.ranks,
                          evidence.sites.name_of(site),
                          evidence.sites.place_of(site),
                          {line.waits_for.begin(), line.waits_for.end()}});
  }

  const auto in_finalize = [](const StuckCall& call) { return call.call == "MPI_Finalize"; };
  const auto first = std::ranges::find_if_not(hang.stuck, in_finalize);
  const StuckCall& main = first == hang.stuck.end() ? hang.stuck.front() : *first;
  waits.where = main.place;
  if (hang.is_cycle()) waits.cause.place = main.place;
  waits.call = main.call;
  waits.wait = metric_of(call_of(main.ranks.front()));
  waits.share = 1;
  waits.in_other_calls = std::ranges::any_of(hang.is_cycle() ? waits.causing : waits.waiting, [&](WorldRank rank) {
    return call_of(rank).site != call_of(main.ranks.front()).site;
  });
  JobTime all_stuck = JobTime::min();
  for (const OpenWait& wait : evidence.calls.waits) all_stuck = std::max(all_stuck, wait.since);
  finding.spells = {spell_since(all_stuck, evidence)};
  finding.facts = std::move(hang);
  return finding;
}

Spell spell_since(JobTime all_stuck, const HangEvidence& evidence) {
  return {std::max(all_stuck, evidence.job_start) - evidence.job_start, evidence.now - evidence.job_start};
}

void explain_stall(Finding& stall, const HangEvidence& evidence) {
  Hang& hang = std::get<Hang>(stall.facts);
  if (stall.caveat || hang.is_cycle()) return;
  const std::vector<WorldRank>& late = hang.waits.causing;
  hang.waits.cause = code_of(late, evidence);
  if (late.size() == 1) return;
  std::vector<StuckCall> places;
  for (const WorldRank rank : std::span(late).first(std::min(late.size(), kMostRanksLocated))) {
    const CodePlace place = code_of({rank}, evidence).place;
    const auto same =
        std::ranges::find(places, place.function, [](const StuckCall& one) { return one.place.function; });
    same != places.end() ? same->ranks.push_back(rank) : places.push_back({.ranks = {rank}, .place = place});
  }
  if (places.size() > 1)
    hang.stuck.insert(hang.stuck.end(), places.begin(), places.begin() + std::min(places.size(), kMostCallsListed));
}

}  // namespace waitline
