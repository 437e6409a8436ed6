// No rank has got anywhere for long. Some wait for others that are outside MPI, or all wait and some of them poll.
#include <set>

#include "agg/detectors/detectors.hpp"
#include "agg/detectors/hangs/stuck_calls.hpp"

namespace waitline {
namespace {

/// Each list is sorted.
struct Standing {
  std::vector<WorldRank> waiting;  // with those that poll
  std::vector<WorldRank> polling;
  std::vector<WorldRank> outside;  // with the silent ones
  std::vector<WorldRank> silent;
  std::set<WorldRank> polled;  // for their messages
  bool some_nap = false;
};

/// False if a message has been sent to it, which may be a long transfer.
bool add_poller(WorldRank rank, const OpenCall& polls, Standing& all) {
  all.waiting.push_back(rank);
  all.polling.push_back(rank);
  if (polls.needs.empty()) all.polled.insert(kAnyPeer);
  for (const Need& need : polls.needs) all.polled.insert(need.envelope().peer);
  return std::ranges::none_of(polls.needs, &Need::met);
}

/// Nothing if a rank has lately got further.
std::optional<Standing> standing_of_ranks(const HangEvidence& evidence) {
  const std::vector<OpenWait>& waits = evidence.calls.waits;
  const JobTime still_since = evidence.now - evidence.stall_after;
  if (std::ranges::any_of(waits, [&](const OpenWait& wait) { return wait.since > still_since; })) return std::nullopt;
  Standing all;
  for (std::uint32_t index = 0; index < evidence.statuses.size(); ++index) {
    const WorldRank rank{index};
    const std::optional<RankStatus>& status = evidence.statuses[index];
    const Activity* steady = evidence.calls.activity(rank, evidence.now);
    if (std::ranges::binary_search(waits, rank, {}, &OpenWait::rank)) {
      all.waiting.push_back(rank);
    } else if (!status || (!status->ended && status->observed < evidence.now - kStaleStatus)) {
      all.silent.push_back(rank);
      all.outside.push_back(rank);
    } else if (steady == nullptr || (steady->polls ? steady->polls->since : steady->since) > still_since) {
      return std::nullopt;
    } else if (steady->polls) {
      all.some_nap = all.some_nap || steady->naps;
      if (!add_poller(rank, *steady->polls, all)) return std::nullopt;
    } else {
      all.outside.push_back(rank);
    }
  }
  return all;
}

}  // namespace

std::optional<Finding> detect_stall(const HangEvidence& evidence) {
  const OpenCalls& calls = evidence.calls;
  std::optional<Standing> all = standing_of_ranks(evidence);
  // To nap between polls is how programs wait for work that they know to be long.
  if (!all || all->waiting.empty() || (all->some_nap && !all->outside.empty())) return std::nullopt;
  Hang hang{{.waiting = all->waiting}};
  const bool is_cycle = all->outside.empty() && !all->polling.empty();
  if (is_cycle) hang.waits.causing = all->waiting;
  std::ranges::copy_if(all->outside, std::back_inserter(hang.waits.causing), [&](WorldRank rank) {
    return std::ranges::binary_search(calls.causes, rank, {}, &OpenCause::rank) || all->polled.contains(rank) ||
           all->polled.contains(kAnyPeer);
  });
  if (hang.waits.causing.empty()) return std::nullopt;
  Finding finding =
      finding_of_hang(Reason::kStall, std::move(hang), calls.graph(evidence.now, WaitGraph::Purpose::kBlame), evidence);
  if (!all->silent.empty()) finding.caveat = Note{NoteKind::kSilentRanks, all->silent};
  if (is_cycle) {
    finding.caveat = Note{NoteKind::kEndlessPolls, all->polling};
    Bottleneck& waits = std::get<Hang>(finding.facts).waits;
    waits.cause.place = waits.where;
  }
  explain_stall(finding, evidence);
  return finding;
}

}  // namespace waitline
