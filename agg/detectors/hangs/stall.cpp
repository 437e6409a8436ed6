// No rank has got anywhere for long. Some wait for others that are outside MPI, or all wait and some of them poll.
#include "agg/detectors/detectors.hpp"
#include "agg/detectors/hangs/stuck_calls.hpp"

namespace waitline {
namespace {

std::optional<Finding> stall_behind_ranks_outside(const HangEvidence& evidence) {
  const OpenCalls& calls = evidence.calls;
  const JobTime still_since = evidence.now - evidence.stall_after;
  Hang hang;
  for (const OpenWait& wait : calls.waits) {
    if (wait.since > still_since) return std::nullopt;
    hang.waits.waiting.push_back(wait.rank);
  }
  if (hang.waits.waiting.empty()) return std::nullopt;
  std::vector<WorldRank> silent;
  for (std::uint32_t index = 0; index < evidence.statuses.size(); ++index) {
    const WorldRank rank{index};
    if (std::ranges::binary_search(hang.waits.waiting, rank)) continue;
    const std::optional<RankStatus>& status = evidence.statuses[index];
    if (!status || (!status->ended && status->observed < evidence.now - kStaleStatus)) {
      silent.push_back(rank);
    } else if (const Activity* steady = calls.activity(rank, evidence.now);
               steady == nullptr || steady->since > still_since) {
      return std::nullopt;
    }
    if (std::ranges::binary_search(calls.causes, rank, {}, &OpenCause::rank)) hang.waits.causing.push_back(rank);
  }
  if (hang.waits.causing.empty()) return std::nullopt;
  Finding finding =
      finding_of_hang(Reason::kStall, std::move(hang), calls.graph(evidence.now, WaitGraph::Purpose::kBlame), evidence);
  if (!silent.empty()) finding.caveat = Note{NoteKind::kSilentRanks, silent};
  explain_stall(finding, evidence);
  return finding;
}

/// A loop may give up, or poll for more than was seen. So this is no deadlock, and holds only if nobody else can go on.
std::optional<Finding> stall_in_polls(const HangEvidence& evidence, const std::vector<WorldRank>& polling) {
  const auto is_long = [&](const OpenWait& wait) { return wait.since <= evidence.now - evidence.stall_after; };
  const WaitGraph graph = evidence.calls.graph(evidence.now, WaitGraph::Purpose::kBlame);
  WaitCycle cycle = evidence.calls.cycle_in(graph);
  if (cycle.members.empty() || cycle.blocked.size() < evidence.statuses.size() ||
      !std::ranges::all_of(evidence.calls.waits, is_long))
    return std::nullopt;
  Finding finding = finding_of_hang(
      Reason::kStall, {{.causing = std::move(cycle.members), .waiting = std::move(cycle.blocked)}}, graph, evidence);
  finding.caveat = Note{NoteKind::kEndlessPolls, polling};
  return finding;
}

}  // namespace

std::optional<Finding> detect_stall(const HangEvidence& evidence) {
  const std::vector<WorldRank> polling = evidence.calls.polling_since(evidence.now - evidence.stall_after);
  if (polling.empty()) return stall_behind_ranks_outside(evidence);
  const OpenCalls calls = evidence.calls.with_polls_as_calls(polling, evidence.now);
  const HangEvidence with_polls{calls,        evidence.statuses,  evidence.profiles,   evidence.sites,
                                evidence.now, evidence.job_start, evidence.stall_after};
  if (std::optional<Finding> cycle = stall_in_polls(with_polls, polling)) return cycle;
  // To nap between polls is how programs wait for work that they know to be long.
  const auto naps = [&](WorldRank rank) {
    const Activity* activity = calls.activity(rank, evidence.now);
    return activity == nullptr || activity->naps;
  };
  return std::ranges::any_of(polling, naps) ? std::nullopt : stall_behind_ranks_outside(with_polls);
}

}  // namespace waitline
