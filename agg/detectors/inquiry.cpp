#include "agg/detectors/inquiry.hpp"

#include "agg/detectors/mpi/steadiness.hpp"

namespace waitline {

Inquiry::Inquiry(const Evidence& known) : evidence(known), grid(known.ranks) {
  for (const bool is_steady : find_steady(evidence)) states_.push_back({.is_steady = is_steady});
}

void Claim::add(const Loss& loss) {
  last = loss.interval;
  began = std::min(began, loss.began);
  time += loss.time;
  loss.is_mpi_wait() ? origins.add(loss.origin, loss.time) : kinds.add(loss.kind, loss.time);
  paths.add(loss.path, loss.time);
  if (loss.culprit != kNoRank) culprits.add(loss.culprit, loss.time);
}

void Inquiry::mark_crowded(const Claim& claim) {
  for (const std::uint32_t index : claim.losses) states_[index].is_crowded = true;
}

Waiters Inquiry::waiters_of(const Claim& claim) const {
  Claim all;
  for (const Loss& loss : evidence.losses) {
    if (loss.interval < claim.first || loss.interval > claim.last) continue;
    loss.is_mpi_wait() ? all.origins.add(loss.origin, loss.time) : all.kinds.add(loss.kind, loss.time);
  }
  Waiters waiters;
  for (const WaitState& wait : evidence.waits) {
    const double claimed = claim.behind(wait);
    if (claimed == 0 || wait.interval < claim.first || wait.interval > claim.last + grid.stride()) continue;
    const bool names_culprit = wait.culprit != kNoRank && wait.origin != kNoSite;
    if (names_culprit && claim.culprits.of(wait.culprit) == 0) continue;
    const double share = names_culprit ? 1 : claimed / all.behind(wait);
    waiters.ranks.add(wait.waiter, share * wait.time);
    waiters.sites.add(wait.site, share * wait.time);
    if (wait.metric == Metric::kLateSender || wait.metric == Metric::kLateReceiver)
      waiters.point_to_point_sites.add(wait.site, share * wait.time);
    waiters.metrics.add(wait.metric, share * wait.time);
    waiters.clock_error += share * wait.count * nanoseconds(evidence.clock_error);
  }
  return waiters;
}

void Inquiry::conclude(Diagnosis diagnosis, const Claim& claim, const Waiters& waiters) {
  if (waiters.ranks.empty()) return;
  Bottleneck& waits = diagnosis.waits;
  waits.wait = waiters.metrics.heaviest();
  waits.waiting = waiters.ranks.notable();
  if (const SiteId site = waiters.sites.heaviest(); site != kNoSite || info(waits.wait).is_lost_time()) {
    waits.where = evidence.sites.place_of(site);
    waits.call = evidence.sites.name_of(site);
    waits.in_other_calls = waiters.sites.largest_share() < kNearlyAll;
  }
  extend(diagnosis, claim);
  diagnoses.push_back(std::move(diagnosis));
}

void Inquiry::extend(Diagnosis& diagnosis, const Claim& claim) {
  std::ranges::set_union(claim.losses, std::exchange(diagnosis.losses, {}), std::back_inserter(diagnosis.losses));
  std::ranges::set_union(claim.origins.involved(), std::exchange(diagnosis.mend.origins, {}),
                         std::back_inserter(diagnosis.mend.origins));
  std::ranges::set_union(claim.kinds.involved(), std::exchange(diagnosis.mend.kinds, {}),
                         std::back_inserter(diagnosis.mend.kinds));
  diagnosis.time += claim.time;
  for (const std::uint32_t index : claim.losses) states_[index].is_taken = true;
}

double share_of_least(const Claim& claim, std::uint32_t ranks) {
  double least = claim.time;
  for (std::uint32_t rank = 0; rank < ranks; ++rank) least = std::min(least, claim.culprits.of(WorldRank{rank}));
  return claim.time > 0 ? least / claim.time : 0;
}

std::vector<WorldRank> without(const std::vector<WorldRank>& ranks, const std::vector<WorldRank>& others) {
  std::vector<WorldRank> rest;
  std::ranges::set_difference(ranks, others, std::back_inserter(rest));
  return rest;
}

}  // namespace waitline
