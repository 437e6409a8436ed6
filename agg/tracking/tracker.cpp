#include "agg/tracking/tracker.hpp"

#include "agg/detectors/thresholds.hpp"
#include "agg/tracking/joining.hpp"
#include "agg/tracking/likeness.hpp"
#include "agg/tracking/recount.hpp"
#include "agg/tracking/spells.hpp"

namespace waitline {
namespace {

bool is_hang(const Tracked& one) { return one.finding.hang() != nullptr; }

bool is_of_course(const Tracked& one) { return !one.counts_losses() && one.finding.resource()->is_of_job; }

/// Returns whether most of the evidence so far is for the diagnosis's reason.
bool add_support(Tracked& one, const Diagnosis& diagnosis) {
  if (!is_longer_computing(diagnosis.reason)) return true;
  const double own = one.support[diagnosis.reason] +=
      diagnosis.time * (diagnosis.reason == Reason::kSlowRank ? kSupportOfUnknownReason : 1);
  return std::ranges::all_of(one.support, [&](const auto& other) { return other.second <= own; });
}

/// The description with most evidence behind it stands, so that noise does not take over as a cause dies away.
void describe(Tracked& one, const Diagnosis& diagnosis) {
  const bool learns_code = diagnosis.is_sampled && !one.is_sampled;
  if (learns_code) one.support.clear();
  if (is_hang(one) || (!learns_code && diagnosis.is_sampled != one.is_sampled) || !add_support(one, diagnosis)) return;
  const bool learns_reason = diagnosis.reason != one.reason && is_longer_computing(diagnosis.reason);
  if (!learns_code && !learns_reason && diagnosis.time < kAsWellFounded * one.described_at) return;
  if (learns_code || learns_reason) one.as_culprit = one.as_waiter = {};
  auto& waits = std::get<Bottleneck>(one.finding.facts);
  std::vector<CausePart> parts = learns_code ? std::vector<CausePart>{} : std::move(waits.cause.parts);
  const Cause known = std::exchange(waits, diagnosis.waits).cause;
  if (!parts.empty()) {
    waits.cause.parts = std::move(parts);
    waits.cause.place = known.place;
    waits.cause.called_from = known.called_from;
  }
  one.finding.reason = one.reason = diagnosis.reason;
  one.is_sampled = diagnosis.is_sampled;
  one.mend = diagnosis.mend;
  one.described_at = std::max(one.described_at, diagnosis.time);
}

/// A finding of lost time that has turned into a stall keeps its cause, which has more samples behind it.
void take_over_hang(Tracked& one, const Finding& hang) {
  Finding& finding = one.finding;
  const bool has_losses = !one.mend.covers_nothing();
  Hang facts = *hang.hang();
  if (has_losses) facts.waits.cause = finding.waits().cause;
  if (!has_losses) finding.caveat = hang.caveat;
  if (!has_losses || !finding.example) finding.example = hang.example;
  finding.lost = std::max(finding.lost, hang.lost);
  finding.facts = std::move(facts);
}

/// Each judging looks back over much of the same time, and only the new part of its spell adds to the finding's.
void take_over_resource(Finding& finding, const Finding& holding) {
  if (holding.resource()->is_of_job) {
    // These are judged on the whole run each time.
    std::tie(finding.lost, finding.saving) = std::pair(holding.lost, holding.saving);
    finding.spells.clear();
  }
  for (const auto [from, to] : holding.resource()->is_of_job ? std::vector<Spell>() : holding.spells)
    finding.lost += std::max(to - std::max(from, finding.spells.empty() ? from : finding.spells.back().to), 0ns);
  finding.caveat = holding.caveat;
  finding.facts = holding.facts;
}

/// A finding that only stood in for a hang goes back to what it was.
void release(Tracked& one) {
  one.finding.active = !one.mend.covers_nothing();
  if (!one.finding.active) return;
  one.finding.reason = one.reason;
  one.finding.facts = Bottleneck(one.finding.waits());
}

auto rank_in_report(const Finding& finding) {
  const ReasonInfo& reason = info(finding.reason);
  const double worth = reason.is_of_gauges() && reason.order != ReasonInfo::kByCost ? 0
                       : finding.reason == Reason::kNoSingleCause                   ? kWorthOfUnknownCause
                                                                                    : 1;
  // Findings from gauges have no cost to go by, so the latest comes first.
  const bool is_end = finding.reason == Reason::kKilled || finding.reason == Reason::kCrashed;
  const std::int64_t recency = is_end                  ? std::numeric_limits<std::int64_t>::max()
                               : reason.is_of_gauges() ? std::int64_t{finding.id}
                                                       : -std::int64_t{finding.id};
  return std::tuple(finding.active ? reason.order : std::min(reason.order, ReasonInfo::kByCost),
                    worth * seconds(finding.lost), recency);
}

}  // namespace

Tracked* Tracker::find(std::uint32_t id) {
  const auto found = std::ranges::find(tracked, id, [](const Tracked& one) { return one.finding.id; });
  return found == tracked.end() ? nullptr : &*found;
}

void Tracker::settle(const Loss& loss) {
  Tracked* owner = loss.finding != 0 ? find(loss.finding) : nullptr;
  if (owner == nullptr) return;
  owner->settled += loss.time;
  owner->settled_gain += {loss.if_spread, loss.if_removed};
}

void Tracker::resume() {
  for (Tracked& one : tracked) {
    one.awaits_evidence = true;
    if (is_longer_computing(one.reason)) one.support[one.reason] = one.settled;
    one.last_lost = one.finding.lost;
    if (std::holds_alternative<Bottleneck>(one.finding.facts)) {
      one.as_culprit.add(one.finding.waits().causing, one.settled);
      one.as_waiter.add(one.finding.waits().waiting, one.settled);
    }
    if (!one.finding.saving) continue;
    const Saving& saving = *one.finding.saving;
    one.savings.begin_with(saving, one.finding.lost);
    const double share = one.mend.way == Mend::kAsBooked && one.mend.saved_share > 0 ? one.mend.saved_share : 1;
    one.settled_gain = {nanoseconds(saving.if_spread) / share, nanoseconds(saving.if_removed) / share};
    one.recent_gain = {};
  }
}

Tracked& Tracker::add(const Pass& pass) {
  if (tracked.size() == kMaxFindings) {
    tracked.erase(std::ranges::min_element(
        tracked, {}, [](const Tracked& one) { return std::pair(one.finding.active, one.finding.lost); }));
  }
  return tracked.emplace_back(
      Tracked{.finding = {.id = next_id_++, .active = false, .appeared = pass.now - pass.job_start}});
}

bool Tracker::may_take(const Loss& loss, const Pass& pass) {
  const Tracked* owner =
      loss.finding != 0 && loss.interval < pass.grid.of(pass.now - kHindsight) ? find(loss.finding) : nullptr;
  return owner == nullptr || owner->settled == 0;
}

Tracked* Tracker::match(const Diagnosis& diagnosis, std::span<const Diagnosis> later, std::span<Loss> losses,
                        const std::vector<std::uint32_t>& taken, const Pass& pass) {
  Tracked* best = nullptr;
  double closest = 0;
  for (Tracked& one : tracked) {
    const double alike = std::ranges::count(taken, one.finding.id) == 0 ? likeness(one, diagnosis) : 0;
    // A finding that another of this pass's diagnoses fits better is left to that one.
    const auto fits_better = [&](const Diagnosis& other) { return likeness(one, other) > alike; };
    if (alike > closest && std::ranges::none_of(later, fits_better)) std::tie(best, closest) = std::pair(&one, alike);
  }
  if (best != nullptr) return best;

  enum class Id : std::uint32_t {};
  Weights<Id> owners;
  double to_take = 0;
  for (const std::uint32_t index : diagnosis.losses) {
    owners.add(Id{losses[index].finding}, losses[index].time);
    to_take += may_take(losses[index], pass) ? losses[index].time : 0;
  }
  // Near the line between two reasons, a finding that has stood for a while keeps its losses.
  Tracked* holder = owners.largest_share() > kMostly ? find(raw(owners.heaviest())) : nullptr;
  if (holder != nullptr && holder->reason != diagnosis.reason &&
      !(is_longer_computing(holder->reason) && is_longer_computing(diagnosis.reason)) && holder->finding.active &&
      holder->settled > nanoseconds(pass.least_time) && pass.now < holder->last_diagnosed + kHindsight) {
    for (const std::uint32_t index : diagnosis.losses) {
      if (losses[index].finding == 0) losses[index].finding = holder->finding.id;
    }
    return nullptr;
  }
  if (to_take < std::max(nanoseconds(pass.least_time), kMostly * diagnosis.time)) return nullptr;
  Tracked& added = add(pass);
  added.is_sampled = diagnosis.is_sampled;
  added.first_lost = TimeSum{std::round(std::min(to_take, pass.least_rate * nanoseconds(pass.now - pass.since)))};
  return &added;
}

void Tracker::update(std::vector<Diagnosis> diagnoses, std::span<Loss> losses, const Pass& pass) {
  const double fading = std::exp(-ratio(pass.now - std::exchange(last_pass_, pass.now), kDescriptionFades));
  for (Tracked& one : tracked) one.described_at *= fading;
  std::vector<std::uint32_t> matched;  // by diagnosis
  for (const Diagnosis& diagnosis : diagnoses) {
    Tracked* one = match(diagnosis, std::span(diagnoses).subspan(matched.size() + 1), losses, matched, pass);
    matched.push_back(one != nullptr ? one->finding.id : 0);
    if (one == nullptr) continue;
    for (const std::uint32_t index : diagnosis.losses) {
      if (may_take(losses[index], pass)) losses[index].finding = one->finding.id;
    }
    one->last_diagnosed = pass.now;
    describe(*one, diagnosis);
  }
  for (Tracked& one : tracked) {
    const auto place = static_cast<std::size_t>(std::ranges::find(matched, one.finding.id) - matched.begin());
    if (one.counts_losses()) recount(one, place < matched.size() ? &diagnoses[place] : nullptr, losses, pass);
  }
  join_equal_findings(tracked, losses);
  std::erase_if(tracked, [&](Tracked& one) {
    if (is_hang(one) || !one.counts_losses() || one.settled > 0 ||
        one.finding.lost > kHysteresis * std::max<TimeSum>(pass.least_time, one.first_lost))
      return false;
    one.finding.lost = 0ns;
    if (std::exchange(one.finding.active, false)) pass.announce(one.finding);
    return true;
  });
}

void Tracker::follow(Conditions kind, const std::vector<Finding>& holding, const Pass& pass) {
  std::vector<std::uint32_t> shown;
  // Further ones would only push each other out.
  for (const Finding& now : std::span(holding).first(std::min(holding.size(), kMaxFindings / 2))) {
    const auto same = std::ranges::find_if(tracked, [&](const Tracked& one) { return is_same(one, now, pass.now); });
    Tracked& one = same != tracked.end() ? *same : add(pass);
    Finding& finding = one.finding;
    const bool is_news = !finding.active || finding.reason != now.reason;
    now.hang() != nullptr ? take_over_hang(one, now) : take_over_resource(finding, now);
    finding.reason = now.reason;
    finding.active = true;
    for (const Spell& spell : now.spells) extend_spells(finding.spells, spell, true);
    shown.push_back(finding.id);
    if (is_news) pass.announce(finding);
  }
  for (Tracked& one : tracked) {
    const bool is_of_kind = kind == Conditions::kHangs
                                ? is_hang(one)
                                : !one.counts_losses() && is_of_course(one) == (kind == Conditions::kOfCourse);
    if (!is_of_kind || !one.finding.active || std::ranges::count(shown, one.finding.id) > 0) continue;
    release(one);
    pass.announce(one.finding);
  }
  std::erase_if(tracked, [](const Tracked& one) { return is_of_course(one) && !one.finding.active; });
}

std::vector<Finding> Tracker::ranked() const {
  std::vector<Finding> findings;
  for (const Tracked& one : tracked) findings.push_back(one.finding);
  std::ranges::sort(findings, std::greater{}, rank_in_report);
  return findings;
}

}  // namespace waitline
