#include "agg/findings/tracker.hpp"

#include "agg/findings/likeness.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMaxFindings = 64;
constexpr std::size_t kMaxSpells = 32;
constexpr Duration kLeastPatience = 1500ms;
constexpr Duration kMostPatience = 5s;
/// For so long, a loss may pass to another finding; and so long another reason must hold before it takes over.
constexpr Duration kHindsight = 3s;
/// A wait that has just ended is no longer open, and not yet in a window.
constexpr Duration kOpenLingers = 1500ms;

bool is_hang(const Tracked& one) { return one.finding.hang() != nullptr; }

/// The description with most evidence behind it stands, so that noise does not take over as a cause dies away.
void describe(Tracked& one, const Diagnosis& diagnosis) {
  const bool learns_code = diagnosis.is_sampled && !one.is_sampled;
  if (is_hang(one) ||
      (!learns_code && (diagnosis.time < 0.8 * one.described_at || diagnosis.is_sampled != one.is_sampled)))
    return;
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

/// From the first to the last interval in which it cost enough to hold. Noise around those does not lengthen a spell.
std::optional<std::pair<JobTime, JobTime>> costly_part(const Finding& finding, std::span<const Loss> losses,
                                                       const Look& look) {
  const double least = look.least_rate * nanoseconds(look.grid.last_moment(0) - JobTime{}) / 2;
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
              std::min(look.now, look.grid.last_moment(loss.interval))};
  }
  return part;
}

void extend_spells(Finding& finding, Spell spell, bool begins) {
  std::vector<Spell>& spells = finding.spells;
  if (spells.empty() || (begins && spell.from > spells.back().to)) spells.push_back(spell);
  spells.back().to = std::max(spells.back().to, spell.to);
  if (spells.size() <= kMaxSpells) return;
  auto closest = spells.begin();
  for (auto one = spells.begin(); one + 1 != spells.end(); ++one) {
    if (one[1].from - one->to < closest[1].from - closest->to) closest = one;
  }
  closest->to = closest[1].to;
  spells.erase(closest + 1);
}

}  // namespace

Tracked* Tracker::find(std::uint32_t id) {
  const auto found = std::ranges::find(tracked, id, [](const Tracked& one) { return one.finding.id; });
  return found == tracked.end() ? nullptr : &*found;
}

void Tracker::settle(const Loss& loss) {
  if (Tracked* owner = loss.finding != 0 ? find(loss.finding) : nullptr) owner->settled += loss.time;
}

void Tracker::resume() {
  for (Tracked& one : tracked) {
    one.awaits_evidence = true;
    if (one.finding.saving) one.savings.begin_with(*one.finding.saving, one.finding.lost);
  }
}

Tracked& Tracker::add(const Look& look) {
  if (tracked.size() == kMaxFindings) {
    tracked.erase(std::ranges::min_element(
        tracked, {}, [](const Tracked& one) { return std::pair(one.finding.active, one.finding.lost); }));
  }
  return tracked.emplace_back(
      Tracked{.finding = {.id = next_id_++, .active = false, .appeared = look.now - look.job_start}});
}

bool Tracker::may_take(const Loss& loss, const Look& look) {
  const Tracked* owner =
      loss.finding != 0 && loss.interval < look.grid.of(look.now - kHindsight) ? find(loss.finding) : nullptr;
  return owner == nullptr || owner->settled == 0;
}

Tracked* Tracker::match(const Diagnosis& diagnosis, std::span<Loss> losses, const std::vector<std::uint32_t>& taken,
                        const Look& look) {
  Tracked* best = nullptr;
  double closest = 0;
  for (Tracked& one : tracked) {
    const double alike = std::ranges::count(taken, one.finding.id) == 0 ? likeness(one, diagnosis) : 0;
    if (alike > closest) std::tie(best, closest) = std::pair(&one, alike);
  }
  if (best != nullptr) return best;

  enum class Id : std::uint32_t {};
  Weights<Id> owners;
  double to_take = 0;
  for (const std::uint32_t index : diagnosis.losses) {
    owners.add(Id{losses[index].finding}, losses[index].time);
    to_take += may_take(losses[index], look) ? losses[index].time : 0;
  }
  // Near the line between two reasons, a finding that has stood for a while keeps its losses.
  Tracked* holder = owners.largest_share() > 0.5 ? find(raw(owners.heaviest())) : nullptr;
  if (holder != nullptr && holder->reason != diagnosis.reason && holder->finding.active && holder->settled > 0 &&
      look.now < holder->last_diagnosed + kHindsight) {
    for (const std::uint32_t index : diagnosis.losses) {
      if (losses[index].finding == 0) losses[index].finding = holder->finding.id;
    }
    return nullptr;
  }
  if (to_take < std::max(nanoseconds(look.least_time), 0.5 * diagnosis.time)) return nullptr;
  Tracked& added = add(look);
  added.is_sampled = diagnosis.is_sampled;
  added.first_lost = Duration{std::llround(std::min(to_take, look.least_rate * nanoseconds(look.now - look.since)))};
  return &added;
}

void Tracker::update(std::vector<Diagnosis> diagnoses, std::span<Loss> losses, const Look& look) {
  const double fading = std::exp(-ratio(look.now - std::exchange(looked_, look.now), 30s));
  for (Tracked& one : tracked) one.described_at *= fading;
  std::vector<std::uint32_t> matched;  // by diagnosis
  for (const Diagnosis& diagnosis : diagnoses) {
    Tracked* one = match(diagnosis, losses, matched, look);
    matched.push_back(one != nullptr ? one->finding.id : 0);
    if (one == nullptr) continue;
    for (const std::uint32_t index : diagnosis.losses) {
      if (may_take(losses[index], look)) losses[index].finding = one->finding.id;
    }
    one->last_diagnosed = look.now;
    describe(*one, diagnosis);
  }
  for (Tracked& one : tracked) {
    const auto place = static_cast<std::size_t>(std::ranges::find(matched, one.finding.id) - matched.begin());
    count(one, place < matched.size() ? &diagnoses[place] : nullptr, losses, look);
  }
  std::erase_if(tracked, [&](Tracked& one) {
    if (is_hang(one) || one.settled > 0 || one.finding.lost > std::max(look.least_time, one.first_lost) / 2)
      return false;
    if (std::exchange(one.finding.active, false)) look.announce(one.finding);
    return true;
  });
}

void Tracker::count(Tracked& one, const Diagnosis* diagnosis, std::span<Loss> losses, const Look& look) {
  Finding& finding = one.finding;
  double open = 0;
  JobTime began = JobTime::max();
  JobTime ended = JobTime::min();
  Duration longest_pause{};
  one.recent = 0;
  for (Loss& loss : losses) {
    // It holds on below the threshold, where no diagnosis comes.
    if (loss.finding == 0 && finding.active && one.mend.covers(loss.culprit, loss.origin)) loss.finding = finding.id;
    if (loss.finding != finding.id) continue;
    (loss.is_open ? open : one.recent) += loss.time;
    if (loss.time <
            0.01 * look.least_rate * nanoseconds(kLeastPatience) / static_cast<double>(one.mend.culprits.size() + 1) &&
        finding.active)
      continue;
    if (ended != JobTime::min()) longest_pause = std::max(longest_pause, Grid::start(loss.interval) - ended);
    began = std::min(began, Grid::start(loss.began));
    ended = std::min(look.now, look.grid.last_moment(loss.interval));
  }
  if (open > 0) one.last_open = look.now;
  const Duration counted{std::llround(one.settled + one.recent + open)};
  const bool awaits_records =
      one.last_open != JobTime::min() && (look.is_broken || (look.now < one.last_open + kOpenLingers && !look.is_last));
  const Duration before =
      std::exchange(finding.lost, is_hang(one) || awaits_records ? std::max(finding.lost, counted) : counted);
  if (is_hang(one)) return;

  auto& waits = std::get<Bottleneck>(finding.facts);
  if (diagnosis != nullptr && diagnosis->is_sampled == one.is_sampled) {
    if (one.settled == 0 && diagnosis->time >= 0.8 * nanoseconds(finding.lost)) {
      // Earlier diagnoses saw only a part of these losses, or some that have since passed to another finding.
      waits.cause.parts.clear();
      blend(waits.cause, diagnosis->waits.cause, 1);
    } else if (finding.lost > before) {
      blend(waits.cause, diagnosis->waits.cause, ratio(finding.lost - before, finding.lost));
    }
  }
  one.patience = std::clamp(std::max(one.patience, 2 * longest_pause), kLeastPatience, kMostPatience);
  const Interval fresh_from = look.grid.of(look.now - one.patience);
  double fresh = 0;
  for (const Loss& loss : losses) fresh += loss.finding == finding.id && loss.interval >= fresh_from ? loss.time : 0;
  const double least = look.least_rate * nanoseconds(std::min(one.patience, look.now - look.since));
  const bool holds = fresh > 0 && (finding.active ? fresh >= least / 2 : diagnosis != nullptr && fresh >= least);
  if (std::exchange(one.awaits_evidence, false)) one.held_until = look.now + kMostPatience;
  if (holds) one.held_until = JobTime::min();
  const bool changes = (holds || ((awaits_records || look.now < one.held_until) && finding.active)) != finding.active;
  if (changes) finding.active = holds;
  if (began != JobTime::max() && (holds || finding.spells.empty())) {
    std::tie(began, ended) = costly_part(finding, losses, look).value_or(std::pair(began, ended));
    const Duration last_end = changes && !finding.spells.empty() ? finding.spells.back().to : 0ns;
    const JobTime from = began < look.job_start + last_end && changes ? Grid::start(fresh_from) : began;
    extend_spells(finding, {std::max(from - look.job_start, 0ns), ended - look.job_start}, changes);
    const Duration held = look.now - std::max(std::min(began, look.since), look.job_start + finding.spells.back().from);
    // Just after a restart, the old share is better than one from a moment.
    if (one.settled == 0 || changes || held >= kLeastPatience)
      waits.share = std::min(
          1.0, (one.recent + open) / std::max(1.0, static_cast<double>(waits.waiting.size()) * nanoseconds(held)));
  }
  if (changes) look.announce(finding);
}

void Tracker::show_hang(const Finding* hang, const Look& look) {
  std::uint32_t shown = 0;
  if (hang != nullptr) {
    const bool has_code = hang->reason == Reason::kStall && !hang->caveat;
    const auto same = std::ranges::find_if(tracked, [&](const Tracked& one) {
      if (!one.finding.active || (is_hang(one) && one.mend.origins.empty())) return one.finding.active;
      return has_code &&
             (one.last_open == look.now || (one.last_diagnosed + kOpenLingers > look.now &&
                                            std::ranges::count(one.mend.origins, kPythonOrigin) > 0)) &&
             std::ranges::binary_search(one.finding.waits().causing, hang->waits().causing.front());
    });
    Tracked& one = same != tracked.end() ? *same : add(look);
    Finding& finding = one.finding;
    const bool is_news = !finding.active || finding.reason != hang->reason;
    Hang facts = *hang->hang();
    if (!one.mend.origins.empty()) facts.waits.cause = finding.waits().cause;
    if (one.mend.origins.empty()) finding.caveat = hang->caveat;
    finding.reason = hang->reason;
    finding.active = true;
    finding.lost = std::max(finding.lost, hang->lost);
    finding.facts = std::move(facts);
    if (one.mend.origins.empty() || !finding.example) finding.example = hang->example;
    if (!hang->spells.empty()) extend_spells(finding, hang->spells.front(), true);
    shown = finding.id;
    if (is_news) look.announce(finding);
  }
  for (Tracked& one : tracked) {
    if (one.finding.id == shown || !one.finding.active || !is_hang(one)) continue;
    one.finding.active = !one.mend.origins.empty();
    if (one.finding.active) {
      one.finding.reason = one.reason;
      one.finding.facts = Bottleneck(one.finding.waits());
    }
    look.announce(one.finding);
  }
}

}  // namespace waitline
