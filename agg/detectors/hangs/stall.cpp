// No rank has entered or left a call for long, and some wait for others that are outside MPI.
#include "agg/detectors/detectors.hpp"
#include "agg/detectors/hangs/stuck_calls.hpp"

namespace waitline {

std::optional<Finding> detect_stall(const HangEvidence& evidence) {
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

}  // namespace waitline
