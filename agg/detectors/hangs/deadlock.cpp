// Ranks wait for each other. Where something is unknown that might free them, it is only called a stall.
#include "agg/detectors/detectors.hpp"
#include "agg/detectors/hangs/stuck_calls.hpp"

namespace waitline {

std::optional<Finding> detect_deadlock(const HangEvidence& evidence) {
  const std::optional<WaitCycle>& cycle = evidence.calls.cycle;
  if (!cycle) return std::nullopt;
  std::vector<WorldRank> threaded = cycle->members;
  std::erase_if(threaded, [&](WorldRank rank) {
    return evidence.calls.activity(rank, evidence.now)->others == OtherCallers::kNone;
  });
  Finding finding = finding_of_hang(Reason::kDeadlock, {{.causing = cycle->members, .waiting = cycle->blocked}},
                                    evidence.calls.graph(evidence.now, WaitGraph::Purpose::kDeadlock), evidence);
  if (evidence.lost_events) {
    finding.caveat = Note{NoteKind::kMessageMayBeLost};
  } else if (!threaded.empty()) {
    finding.caveat = Note{NoteKind::kOtherThreads, threaded};
  }
  if (finding.caveat) finding.reason = Reason::kStall;
  return finding;
}

}  // namespace waitline
