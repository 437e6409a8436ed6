#include "agg/findings/inquiry.hpp"

#include "agg/findings/steadiness.hpp"

namespace waitline {

Inquiry::Inquiry(const Evidence& known) : evidence(known), grid(known.ranks) {
  for (const bool is_steady : find_steady(evidence)) states_.push_back({.is_steady = is_steady});
}

void Inquiry::add(Claim& claim, std::uint32_t index) const {
  const Loss& loss = evidence.losses[index];
  if (claim.losses.empty()) claim.first = loss.interval;
  claim.last = loss.interval;
  claim.began = std::min(claim.began, loss.began);
  claim.losses.push_back(index);
  claim.time += loss.time;
  claim.origins.add(loss.origin, loss.time);
  claim.paths.add(loss.path, loss.time);
  if (loss.culprit != kNoRank) claim.culprits.add(loss.culprit, loss.time);
}

void Inquiry::mark_crowded(const Claim& claim) {
  for (const std::uint32_t index : claim.losses) states_[index].is_crowded = true;
}

Suffering Inquiry::suffering_from(const Claim& claim) const {
  Weights<SiteId> all;
  for (const Loss& loss : evidence.losses) {
    if (loss.interval >= claim.first && loss.interval <= claim.last) all.add(loss.origin, loss.time);
  }
  Suffering suffering;
  for (const Effect& effect : evidence.effects) {
    const double claimed = claim.origins.of(effect.path);
    if (claimed == 0 || effect.interval < claim.first || effect.interval > claim.last + grid.stride()) continue;
    const bool is_named = effect.culprit != kNoRank && effect.path != kNoSite;
    if (is_named && claim.culprits.of(effect.culprit) == 0) continue;
    const double share = is_named ? 1 : claimed / all.of(effect.path);
    suffering.ranks.add(effect.waiter, share * effect.time);
    suffering.sites.add(effect.site, share * effect.time);
    if (effect.metric == Metric::kLateSender || effect.metric == Metric::kLateReceiver)
      suffering.turns.add(effect.site, share * effect.time);
    suffering.metrics.add(effect.metric, share * effect.time);
    suffering.doubt += share * effect.waits * nanoseconds(evidence.clock_error);
  }
  return suffering;
}

void Inquiry::conclude(Diagnosis diagnosis, const Claim& claim, const Suffering& suffering) {
  if (suffering.ranks.empty()) return;
  Bottleneck& waits = diagnosis.waits;
  waits.wait = suffering.metrics.heaviest();
  waits.waiting = suffering.ranks.above(0.1);
  if (const SiteId site = suffering.sites.heaviest(); site != kNoSite || info(waits.wait).is_lost_time()) {
    waits.where = evidence.sites.place_of(site);
    waits.call = evidence.sites.name_of(site);
    waits.in_other_calls = suffering.sites.largest_share() < 0.9;
  }
  extend(diagnosis, claim);
  diagnoses.push_back(std::move(diagnosis));
}

void Inquiry::extend(Diagnosis& diagnosis, const Claim& claim) {
  std::ranges::set_union(claim.losses, std::exchange(diagnosis.losses, {}), std::back_inserter(diagnosis.losses));
  std::ranges::set_union(claim.origins.above(0.001), std::exchange(diagnosis.mend.origins, {}),
                         std::back_inserter(diagnosis.mend.origins));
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
