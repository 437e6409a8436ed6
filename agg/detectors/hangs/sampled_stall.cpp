// None of PyTorch's ranks has entered or left a wait for long, and some are in one; or a program waits for workers of
// which none is at work. Samples cannot prove a deadlock.
#include "agg/detectors/detectors.hpp"
#include "agg/detectors/hangs/stuck_calls.hpp"

namespace waitline {

std::optional<Finding> detect_sampled_stall(const HangEvidence& evidence) {
  Hang hang{{.wait = Metric::kWaitDistributed, .share = 1}};
  Bottleneck& waits = hang.waits;
  Finding finding{.reason = Reason::kStall};
  JobTime all_stuck = JobTime::min();
  std::vector<WorldRank> silent;
  std::map<SiteId, std::vector<WorldRank>> places;
  for (std::uint32_t index = 0; index < evidence.statuses.size(); ++index) {
    const WorldRank rank{index};
    const Activity* steady = evidence.calls.activity(rank, evidence.now);
    if (steady == nullptr) {
      silent.push_back(rank);
    } else if (steady->since > evidence.now - evidence.stall_after) {
      return std::nullopt;
    } else if (const OpenCall* call = steady->main_call()) {
      waits.waiting.push_back(rank);
      places[call->site].push_back(rank);
      finding.lost += evidence.now - call->since;
      all_stuck = std::max(all_stuck, call->since);
    } else {
      waits.causing.push_back(rank);
    }
  }
  if (waits.waiting.empty()) return std::nullopt;
  for (const auto& [site, ranks] : places) {
    if (hang.stuck.size() < kMostCallsListed)
      hang.stuck.push_back({ranks, evidence.sites.name_of(site), evidence.sites.place_of(site), waits.causing});
  }
  if (!silent.empty()) finding.caveat = Note{NoteKind::kSilentRanks, silent};
  if (waits.causing.empty()) waits.causing = silent.empty() ? waits.waiting : silent;
  waits.where = hang.stuck.front().place;
  waits.call = hang.stuck.front().call;
  waits.in_other_calls = places.size() > 1;
  if (hang.is_cycle()) waits.cause.place = waits.where;
  if (evidence.statuses.size() == 1) {
    const Activity& standstill = *evidence.calls.activity(WorldRank{0}, evidence.now);
    waits.worker = standstill.vanished_worker;
    waits.wait = waits.worker != 0 ? Metric::kWorkersIdle : Metric::kWaitLock;
    waits.cause.place = evidence.sites.place_of(standstill.origin);
    hang.stuck.clear();
  }
  finding.spells = {spell_since(all_stuck, evidence)};
  finding.facts = std::move(hang);
  explain_stall(finding, evidence);
  return finding;
}

}  // namespace waitline
