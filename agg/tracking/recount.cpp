#include "agg/tracking/recount.hpp"

#include "agg/tracking/likeness.hpp"
#include "agg/tracking/spells.hpp"

namespace waitline {
namespace {

/// A finding's recent losses.
struct OwnLosses {
  double recorded = 0;
  double open = 0;
  Gain gain;
  JobTime began = JobTime::max();
  JobTime ended = JobTime::min();
  Duration longest_pause{};
};

OwnLosses gather_losses(const Tracked& one, std::span<Loss> losses, const Pass& pass) {
  const Finding& finding = one.finding;
  const double noise =
      kNoiseInPause * pass.least_rate * nanoseconds(kLeastPatience) / static_cast<double>(one.mend.culprits.size() + 1);
  OwnLosses own;
  for (Loss& loss : losses) {
    // It holds on below the threshold, where no diagnosis comes.
    if (loss.finding == 0 && finding.active && one.mend.covers(loss)) loss.finding = finding.id;
    if (loss.finding != finding.id) continue;
    (loss.is_open ? own.open : own.recorded) += loss.time;
    own.gain += {loss.if_spread, loss.if_removed};
    if (loss.time < noise && finding.active) continue;
    if (own.ended != JobTime::min())
      own.longest_pause = std::max(own.longest_pause, Grid::start(loss.interval) - own.ended);
    own.began = std::min(own.began, Grid::start(loss.began));
    own.ended = std::min(pass.now, pass.grid.last_moment(loss.interval));
  }
  return own;
}

/// From the first to the last interval in which it cost enough to hold. Noise around those does not lengthen a spell.
std::optional<std::pair<JobTime, JobTime>> costly_part(const Finding& finding, std::span<const Loss> losses,
                                                       const Pass& pass) {
  const double least = pass.least_rate * nanoseconds(pass.grid.last_moment(0) - JobTime{}) * kHysteresis;
  std::optional<std::pair<JobTime, JobTime>> part;
  double sum = 0;
  Interval began = 0;
  for (std::optional<Interval> interval; const Loss& loss : losses) {
    if (loss.finding != finding.id) continue;
    if (std::exchange(interval, loss.interval) != loss.interval) std::tie(sum, began) = std::pair(0, loss.began);
    sum += loss.time;
    began = std::min(began, loss.began);
    if (sum >= least)
      part = {std::min(part ? part->first : JobTime::max(), Grid::start(began)),
              std::min(pass.now, pass.grid.last_moment(loss.interval))};
  }
  return part;
}

void update_parts(Tracked& one, const Diagnosis& diagnosis, TimeSum lost_before) {
  const TimeSum lost = one.finding.lost;
  Cause& cause = std::get<Bottleneck>(one.finding.facts).cause;
  if (one.settled == 0 && diagnosis.time >= kAsWellFounded * nanoseconds(lost)) {
    // Earlier diagnoses saw only a part of these losses, or some that have since passed to another finding.
    cause.parts.clear();
    blend(cause, diagnosis.waits.cause, 1);
  } else if (lost > lost_before) {
    blend(cause, diagnosis.waits.cause, ratio(lost - lost_before, lost));
  }
}

void update_ranks(Tracked& one, const Diagnosis& diagnosis, TimeSum lost_before) {
  const double lost = nanoseconds(one.finding.lost);
  if (one.settled == 0 && diagnosis.time >= kAsWellFounded * lost) one.as_culprit = one.as_waiter = {};
  const double news = one.as_culprit.empty() ? lost : std::max(lost - nanoseconds(lost_before), 0.0);
  if (news <= 0) return;
  one.as_culprit.add(diagnosis.waits.causing, news);
  one.as_waiter.add(diagnosis.waits.waiting, news);
}

/// Whether it has lately cost enough to appear, or to stay.
bool costs_enough(const Tracked& one, bool is_diagnosed, std::span<const Loss> losses, const Pass& pass) {
  const Interval first = pass.grid.of(pass.now - one.patience);
  double lately = 0;
  for (const Loss& loss : losses) lately += loss.finding == one.finding.id && loss.interval >= first ? loss.time : 0;
  const double least = pass.least_rate * nanoseconds(std::min(one.patience, pass.now - pass.since));
  return lately > 0 && (one.finding.active ? lately >= kHysteresis * least : is_diagnosed && lately >= least);
}

void update_spell_and_share(Tracked& one, const OwnLosses& own, bool changes, std::span<const Loss> losses,
                            const Pass& pass) {
  Finding& finding = one.finding;
  const auto [began, ended] = costly_part(finding, losses, pass).value_or(std::pair(own.began, own.ended));
  // A finding that returns may still have losses from its last spell.
  const bool overlaps_last = changes && !finding.spells.empty() && began < pass.job_start + finding.spells.back().to;
  const JobTime from = overlaps_last ? Grid::start(pass.grid.of(pass.now - one.patience)) : began;
  extend_spells(finding.spells, {std::max(from - pass.job_start, 0ns), ended - pass.job_start}, changes);
  const Duration held = pass.now - std::max(std::min(began, pass.since), pass.job_start + finding.spells.back().from);
  // Just after a restart, the old share is better than one from a moment.
  if (one.settled > 0 && !changes && held < kLeastPatience) return;
  auto& waits = std::get<Bottleneck>(finding.facts);
  const double waiters_time = static_cast<double>(waits.waiting.size()) * nanoseconds(held);
  waits.share = std::min(1.0, (own.recorded + own.open) / std::max(1.0, waiters_time));
}

}  // namespace

void recount(Tracked& one, const Diagnosis* diagnosis, std::span<Loss> losses, const Pass& pass) {
  Finding& finding = one.finding;
  const OwnLosses own = gather_losses(one, losses, pass);
  one.recent = own.recorded;
  one.recent_gain = own.gain;
  if (own.open > 0) one.last_open = pass.now;
  const bool hangs = finding.hang() != nullptr;
  const bool awaits_records =
      one.last_open != JobTime::min() && (pass.is_broken || (pass.now < one.last_open + kOpenLingers && !pass.is_last));
  const TimeSum counted{std::round(one.settled + own.recorded + own.open)};
  const TimeSum before =
      std::exchange(finding.lost, hangs || awaits_records ? std::max(finding.lost, counted) : counted);
  if (hangs) return;
  if (diagnosis != nullptr && diagnosis->is_sampled == one.is_sampled) update_parts(one, *diagnosis, before);
  if (is_longer_computing(one.reason) || one.reason == Reason::kBlocked) {
    if (diagnosis != nullptr && diagnosis->reason == one.reason) update_ranks(one, *diagnosis, before);
    auto& waits = std::get<Bottleneck>(finding.facts);
    if (!one.as_culprit.often_named().empty())
      std::tie(waits.causing, waits.waiting) = std::pair(one.as_culprit.often_named(), one.as_waiter.often_named());
  }

  one.patience = std::clamp(std::max(one.patience, 2 * own.longest_pause), kLeastPatience, kMostPatience);
  const bool holds = costs_enough(one, diagnosis != nullptr, losses, pass);
  if (std::exchange(one.awaits_evidence, false)) one.held_until = pass.now + kMostPatience;
  if (holds) one.held_until = JobTime::min();
  const bool is_held = finding.active && (awaits_records || pass.now < one.held_until);
  const bool changes = std::exchange(finding.active, holds || is_held) != (holds || is_held);
  if (own.began != JobTime::max() && (holds || finding.spells.empty()))
    update_spell_and_share(one, own, changes, losses, pass);
  if (changes) pass.announce(finding);
}

}  // namespace waitline
