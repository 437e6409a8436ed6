// A stall of torchrun's ranks: none has entered or left a wait for long, and some are in one.
#include "agg/hangs/standstill.hpp"

namespace waitline {

void Standstill::look_at_samples(const Statuses& statuses, Duration stall_after, const SiteTable& sites) {
  constexpr std::size_t kMostPlaces = 16;
  const JobTime now = newest_of(statuses);
  waits.clear();
  hang.reset();
  Hang found{{.wait = Metric::kWaitDistributed, .share = 1}};
  Finding finding{.reason = Reason::kStall};
  std::vector<WorldRank> unknown;
  std::map<SiteId, std::vector<WorldRank>> places;
  for (std::uint32_t index = 0; index < statuses.size(); ++index) {
    const WorldRank rank{index};
    const Activity* steady = activity(rank);
    if (steady == nullptr || observed_[index] < now - kStaleStatus) {
      unknown.push_back(rank);
    } else if (steady->since > now - stall_after) {
      return waits.clear();
    } else if (const OpenCall* call = steady->main_call()) {
      waits.push_back({rank, call->site, Metric::kWaitDistributed, call->since});
      found.waits.waiting.push_back(rank);
      places[call->site].push_back(rank);
      finding.lost += now - call->since;
    } else {
      found.waits.causing.push_back(rank);
    }
  }
  if (waits.empty()) return;
  for (const auto& [site, ranks] : places) {
    if (found.stuck.size() < kMostPlaces)
      found.stuck.push_back({ranks, sites.name_of(site), sites.place_of(site), found.waits.causing});
  }
  if (!unknown.empty()) finding.caveat = Note{NoteKind::kSilentRanks, unknown};
  if (found.waits.causing.empty()) found.waits.causing = unknown.empty() ? found.waits.waiting : unknown;
  found.waits.where = found.stuck.front().place;
  found.waits.call = found.stuck.front().call;
  found.waits.in_other_calls = places.size() > 1;
  if (found.is_knot()) found.waits.cause.place = found.waits.where;
  finding.facts = std::move(found);
  hang = std::move(finding);
}

}  // namespace waitline
