#include "agg/findings/findings.hpp"

#include <cmath>

namespace waitline {
namespace {

constexpr std::size_t kMaxFindings = 64;
constexpr std::size_t kOriginsNamed = 8;
/// Who and what is to blame follows the job with this time constant.
constexpr Duration kMemory = 2s;
/// A wait that has just ended is no longer open, and not yet in a window.
constexpr Duration kClearsAfter = 1500ms;
constexpr Duration kReasonSettles = 3s;
constexpr SiteId kKnotOrigin{2};

void keep_identity(Finding& finding, Finding description) {
  description.id = finding.id;
  description.appeared = finding.appeared;
  description.lost = std::max(description.lost, finding.lost);
  finding = std::move(description);
}

bool is_hang(const Finding& finding) { return finding.hang() != nullptr; }

}  // namespace

void Findings::add(const Ledger& ledger, const SiteTable& sites) {
  evidence_.add(ledger, sites);
  for (const Sighting& sighting : ledger.sightings) {
    profiles_.add(sighting);
    standstill_.add(sighting);
  }
}

void Findings::resume(std::uint32_t ranks, const FindingSettings& settings, JobTime now) {
  settings_ = settings;
  profiles_ = RankProfiles(ranks);
  standstill_ = Standstill(ranks);
  for (Tracked& tracked : tracked_) tracked.last_costly = tracked.last_same_reason = now + kMemory;
}

void Findings::judge(const Situation& situation) {
  Look look{situation, newest_of(situation.statuses), JobTime::max()};
  double ranks = 0;
  for (const auto& status : situation.statuses) {
    if (!status) continue;
    ++ranks;
    look.job_start = std::min(look.job_start, status->began);
    look.recent = std::max(look.recent, status->span());
  }
  if (ranks == 0) return;
  if (!situation.is_archive) look.recent = std::min(look.recent, EvidenceTable::kRecent);
  look.threshold = settings_.least_share * ranks * nanoseconds(look.recent);
  look.passed = std::min<Duration>(look.now - std::exchange(judged_, look.now), kMemory);
  const double fading = std::exp(-ratio(look.passed, kMemory));
  evidence_.close(look.now, fading);
  profiles_.update(situation.statuses, fading);
  standstill_.look(situation.statuses, situation.lost_events, settings_.stall_after, situation.sites);
  add_open_waits(look);

  for (Tracked& tracked : tracked_) {
    if (tracked.finding.active) follow(tracked, look);
  }
  admit_new(look);
  follow_hang(look);
}

SiteId Findings::origin_now(WorldRank rank) const {
  const Activity* activity = standstill_.activity(rank);
  if (activity == nullptr) return profiles_.busiest_origin(rank);
  return activity->main_call() != nullptr ? activity->main_call()->site : activity->origin;
}

void Findings::add_open_waits(const Look& look) {
  std::map<WorldRank, Evidence*> by_root;
  for (const OpenCause& cause : standstill_.causes) {
    const auto& status = look.situation.statuses[raw(cause.rank)];
    const bool current = status && !status->ended && status->observed > look.now - kStaleStatus;
    Evidence* evidence = current ? evidence_.of(origin_now(cause.rank), look.situation.sites) : nullptr;
    if (evidence == nullptr) continue;
    by_root[cause.rank] = evidence;
    // Before it came to where it is now, something else was to blame.
    const Activity* activity = standstill_.activity(cause.rank);
    const Duration there =
        activity != nullptr ? std::min(look.now - activity->since, cause.longest_wait) : cause.longest_wait;
    evidence->open += cause.cost * ratio(there, cause.longest_wait);
    evidence->open_recently += cause.cost * ratio(std::min(there, look.recent), cause.longest_wait);
    evidence->open_parties.causing.add(cause.rank, cause.cost * ratio(there, cause.longest_wait));
  }
  for (const OpenWait& wait : standstill_.waits) {
    const auto root = by_root.find(wait.root);
    if (root != by_root.end() && wait.metric != Metric::kFinalizeWait)
      root->second->open_parties.add_wait(wait.rank, wait.site, wait.metric, nanoseconds(look.now - wait.since));
  }
}

double Findings::recent_cost(const std::set<SiteId>& origins, const Look& look, Duration span) const {
  double cost = 0;
  for (const SiteId origin : origins) {
    const auto found = evidence_.by_origin.find(origin);
    if (found == evidence_.by_origin.end()) continue;
    cost += found->second.cost_since(look.now - span, look.situation.clock_error) + found->second.open_recently;
  }
  return cost;
}

Finding Findings::describe(const std::set<SiteId>& origins, const Look& look) const {
  const SiteTable& sites = look.situation.sites;
  Parties parties;
  Weights<SiteId> weights;
  for (const SiteId origin : origins) {
    const auto found = evidence_.by_origin.find(origin);
    if (found == evidence_.by_origin.end()) continue;
    parties.add(found->second.parties);
    parties.add(found->second.open_parties);
    weights.add(origin, 1 + recent_cost({origin}, look, look.recent));
  }
  if (weights.empty()) return {};
  const SiteId origin = weights.heaviest();
  Finding finding;
  auto& waits = finding.facts.emplace<Bottleneck>(
      Bottleneck{.wait = parties.metrics.heaviest(),
                 .causing = parties.causing.above(0.25),
                 .waiting = parties.waiting.above(0.1),
                 .where = sites.place_of(parties.sites.heaviest()),
                 .call = sites.name_of(parties.sites.heaviest()),
                 .in_other_calls = parties.sites.of(parties.sites.heaviest()) < 0.9 * parties.sites.sum()});
  waits.share = std::min(1.0, recent_cost(origins, look, look.recent) /
                                  std::max(1.0, static_cast<double>(waits.waiting.size()) * nanoseconds(look.recent)));
  if (const std::optional<Reason> reason = evidence_.by_origin.at(origin).reason) {
    finding.reason = *reason;
    waits.cause.place = waits.where;
    return finding;
  }

  std::vector<WorldRank> others;
  std::ranges::set_difference(waits.waiting, waits.causing, std::back_inserter(others));
  const RankProfiles::Difference difference = profiles_.compare(waits.causing, others, origins, sites);
  finding.reason = difference.reason;
  const Site* site = sites.find(origin);
  if (site != nullptr && site->kind == SiteKind::kMpiCall) {
    finding.reason = difference.lacks_cpu ? Reason::kOffCpu : Reason::kSlowCall;
    waits.cause = {{site->name, site->file, site->line}, sites.place_of(origin).function};
  } else if (difference.place) {
    waits.causing = difference.culprits;
    waits.cause = {*difference.place, difference.called_from, site != nullptr ? site->name : ""};
  } else if (site != nullptr) {
    waits.cause = {{site->name}, sites.place_of(origin).function};
  } else {
    const Site stretch = sites.describe_stretch(parties.paths.empty() ? origin : parties.paths.heaviest());
    waits.cause = {.place = {stretch.name, stretch.file, stretch.line}, .is_stretch = true};
    const std::string problem = waits.causing.empty() ? "" : look.situation.sampling_problem(waits.causing.front());
    if (!problem.empty()) finding.caveat = Note{.kind = NoteKind::kNoSampling, .subject = problem};
  }
  if (look.situation.is_archive && finding.reason == Reason::kMoreWork)
    finding.caveat = Note{NoteKind::kArchiveHidesReason};
  return finding;
}

void Findings::claim_cost(Tracked& tracked) {
  double open = 0;
  for (const SiteId origin : tracked.origins) {
    const auto found = evidence_.by_origin.find(origin);
    if (found == evidence_.by_origin.end()) continue;
    tracked.booked += std::exchange(found->second.unclaimed, 0);
    open += found->second.open;
  }
  tracked.finding.lost = std::max(tracked.finding.lost, Duration{std::llround(tracked.booked + open)});
}

void Findings::follow(Tracked& tracked, const Look& look) {
  Finding& finding = tracked.finding;
  if (tracked.origins.contains(kKnotOrigin)) return;
  claim_cost(tracked);
  // The estimate for the waits in progress gives way to what they did cost.
  if (look.situation.ended && tracked.booked > nanoseconds(finding.lost) / 2)
    finding.lost = Duration{std::llround(tracked.booked)};
  const double cost = recent_cost(tracked.origins, look, look.recent);
  if (cost >= look.threshold / 2 || is_hang(finding)) tracked.last_costly = look.now;
  tracked.described_at_cost *= std::exp(-ratio(look.passed, 30s));

  // As a cause dies away, noise would take over its description.
  const Duration lately = std::min<Duration>(look.recent, 1s);
  if (!is_hang(finding) && recent_cost(tracked.origins, look, lately) >= look.threshold * ratio(lately, look.recent)) {
    Finding description = describe(tracked.origins, look);
    if (look.now < tracked.appeared + kMemory) tracked.reason = description.reason;
    if (description.reason == tracked.reason) tracked.last_same_reason = look.now;
    if (description.reason == tracked.reason && cost >= 0.8 * tracked.described_at_cost &&
        !description.waits().waiting.empty() &&
        (finding.waits().cause.is_stretch || !description.waits().cause.is_stretch)) {
      tracked.described_at_cost = std::max(tracked.described_at_cost, cost);
      keep_identity(finding, std::move(description));
    }
  } else {
    tracked.last_same_reason += look.passed;
  }
  if (look.now > tracked.last_costly + kClearsAfter || look.now > tracked.last_same_reason + kReasonSettles) {
    finding.active = false;
    look.situation.announce(finding);
  }
}

Findings::Tracked* Findings::owner_of(SiteId origin) {
  const auto found = std::ranges::find_if(
      tracked_, [&](const Tracked& one) { return one.finding.active && one.origins.contains(origin); });
  return found == tracked_.end() ? nullptr : &*found;
}

void Findings::admit_new(const Look& look) {
  std::vector<std::pair<double, SiteId>> candidates;
  for (const auto& [origin, evidence] : evidence_.by_origin) {
    const double cost = recent_cost({origin}, look, look.recent);
    if (cost > look.threshold / 5 && owner_of(origin) == nullptr) candidates.emplace_back(-cost, origin);
  }
  std::ranges::sort(candidates);
  candidates.resize(std::min(candidates.size(), kOriginsNamed));

  // One function may be reached after several calls. It is still one cause.
  std::map<std::pair<Reason, std::string>, std::set<SiteId>> causes;
  const auto identity = [](Reason reason, const Finding& finding) {
    return std::pair(reason, reason == Reason::kWrongOrder ? finding.waits().cause.place.text()
                                                           : finding.waits().cause.place.function);
  };
  for (const auto& [cost, origin] : candidates) {
    const Finding description = describe({origin}, look);
    causes[identity(description.reason, description)].insert(origin);
  }
  for (const auto& [cause, origins] : causes) {
    const auto same = std::ranges::find_if(tracked_, [&, key = cause](const Tracked& one) {
      return one.finding.active && identity(one.reason, one.finding) == key;
    });
    if (same != tracked_.end()) {
      same->origins.insert(origins.begin(), origins.end());
      claim_cost(*same);
    } else if (recent_cost(origins, look, look.recent) >= std::max(look.threshold, nanoseconds(settings_.least_time))) {
      Finding description = describe(origins, look);
      if (!description.waits().waiting.empty() && !description.waits().causing.empty())
        look.situation.announce(activate(std::move(description), origins, look).finding);
    }
  }
}

Findings::Tracked& Findings::activate(Finding description, const std::set<SiteId>& origins, const Look& look) {
  auto found = std::ranges::find_if(tracked_, [&](const Tracked& one) {
    return !one.finding.active && one.reason == description.reason &&
           one.finding.waits().cause.place.function == description.waits().cause.place.function;
  });
  if (found == tracked_.end()) {
    if (tracked_.size() == kMaxFindings) {
      tracked_.erase(std::ranges::min_element(
          tracked_, {}, [](const Tracked& one) { return std::pair(one.finding.active, one.finding.lost); }));
    }
    found = tracked_.insert(
        tracked_.end(), {.finding = {.id = next_id_++, .appeared = look.now - look.job_start}, .appeared = look.now});
    if (look.situation.is_archive) found->finding.appeared = 0ns;
  }
  found->reason = description.reason;
  found->origins = origins;
  found->described_at_cost = 0;
  found->last_costly = found->last_same_reason = look.now;
  keep_identity(found->finding, std::move(description));
  claim_cost(*found);
  return *found;
}

void Findings::follow_hang(const Look& look) {
  // A hung job is ended rank by rank, and its report should show the hang as it was.
  const Statuses& statuses = look.situation.statuses;
  if (look.situation.ended ||
      std::ranges::any_of(statuses, [](const auto& status) { return status && status->ended && !status->finalized; }))
    return;
  Tracked* hung = nullptr;
  if (std::optional<Finding> hang = standstill_.hang) {
    const SiteId origin =
        !hang->caveat && hang->reason == Reason::kStall ? origin_now(hang->waits().causing.front()) : kKnotOrigin;
    Finding description = *hang;
    if (origin != kKnotOrigin) {
      description = describe({origin}, look);
      std::get<Hang>(hang->facts).waits.cause = description.waits().cause;
      hang->caveat = description.caveat;
    }
    hung = owner_of(origin);
    const bool is_news = hung == nullptr || hung->finding.reason != hang->reason;
    if (hung == nullptr) hung = &activate(std::move(description), {origin}, look);
    keep_identity(hung->finding, std::move(*hang));
    if (is_news) look.situation.announce(hung->finding);
  }
  for (Tracked& tracked : tracked_) {
    if (&tracked == hung || !tracked.finding.active || !is_hang(tracked.finding)) continue;
    tracked.finding.active = !tracked.origins.contains(kKnotOrigin);
    if (tracked.finding.active) {
      tracked.finding.reason = tracked.reason;
      tracked.finding.facts = Bottleneck(tracked.finding.waits());
    }
    look.situation.announce(tracked.finding);
  }
}

std::vector<Finding> Findings::report() const {
  std::vector<Finding> findings;
  for (const Tracked& tracked : tracked_) findings.push_back(tracked.finding);
  // Waits in the wrong order have a late sender too, and its finding says more.
  std::ranges::stable_sort(findings, std::greater{}, [](const Finding& finding) {
    return std::tuple(finding.reason == Reason::kDeadlock, finding.active && is_hang(finding),
                      seconds(finding.lost) * (finding.reason == Reason::kWrongOrder ? 0.9 : 1));
  });
  return findings;
}

}  // namespace waitline
