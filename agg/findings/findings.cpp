#include "agg/findings/findings.hpp"

#include "agg/findings/examples/examples.hpp"
#include "agg/findings/explain.hpp"
#include "agg/findings/peer_waits.hpp"

namespace waitline {
namespace {

/// The time over which a cause is judged.
constexpr Duration kRecent = 5s;
/// A job's first moments count as this long, so that one slow step among them is no finding.
constexpr Duration kShortestSpan = 2500ms;

/// Of several ranks that have not arrived, only the last will be to blame. So they count only after a long wait.
constexpr Duration kSharedOpenWait = 2s;
constexpr Duration kHangShown = 1s;

}  // namespace

void Findings::add(const Ledger& ledger, const SiteTable& sites) {
  blame_.add(ledger, sites, oldest_);
  excerpts_.add(ledger.excerpts);
  for (const Sighting& sighting : ledger.sightings) {
    profiles_.add(sighting);
    standstill_.add(sighting);
  }
}

void Findings::resume(std::uint32_t ranks, const FindingSettings& settings) {
  Tracker tracker = std::move(tracker_);
  *this = Findings(ranks, settings);
  tracker_ = std::move(tracker);
  tracker_.resume();
}

Findings Findings::summary() const {
  Findings copy;
  copy.tracker_ = tracker_;
  copy.standstill_ = standstill_;
  return copy;
}

Interval Findings::oldest_at(JobTime now) const { return Grid(ranks_).of(now - kRecent); }

bool Findings::is_calm() const {
  return std::ranges::none_of(tracker_.tracked, [](const Tracked& one) { return one.finding.active; });
}

JobTime Findings::next_look(JobTime after, JobTime end, const Look& look) {
  bool is_settled = true;
  std::vector<const Mend*> known;
  for (const Tracked& one : tracker_.tracked) {
    if (!one.finding.active) continue;
    known.push_back(&one.mend);
    is_settled = is_settled && after - look.job_start >= one.finding.appeared + kRecent;
  }
  const auto brings_news = [&](JobTime moment) {
    double sudden = 0;
    for (const Loss& loss : blame_.losses.between(look.grid.of(moment) - 2, look.grid.of(moment))) {
      if (std::ranges::none_of(known, [&](const Mend* mend) { return mend->covers(loss.culprit, loss.origin); }))
        sudden += loss.time;
    }
    return moment <= end && sudden >= look.least_rate * nanoseconds(kRecent);
  };
  // Judging is dear. It comes early for a sudden loss that is enough for a finding, and half as often while all is
  // known.
  const JobTime early = look.grid.last_moment(look.grid.of(after + 1ns));
  const JobTime usual = look.grid.look_after(after);
  if (known.empty()) return brings_news(early) ? early : usual;
  return is_settled && look.grid.of(usual) % 4 == 1 && !brings_news(usual) ? look.grid.look_after(usual) : usual;
}

void Findings::judge(const Situation& situation) {
  const Grid grid(ranks_);
  Look look{
      .job_start = JobTime::max(), .grid = grid, .least_time = settings_.least_time, .announce = situation.announce};
  const JobTime newest = newest_of(situation.statuses);
  JobTime end = JobTime::min();
  double seen = 0;
  for (const auto& status : situation.statuses) {
    if (!status) continue;
    ++seen;
    end = std::max(end, status->until);
    look.job_start = std::min(look.job_start, status->began);
    look.is_broken |= !status->finalized && (status->ended || status->observed < newest - kStaleStatus ||
                                             situation.horizon == JobTime::max());
  }
  look.least_rate = settings_.least_share * (situation.is_archive ? ranks_ : seen);
  if (situation.horizon != JobTime::max()) end = situation.horizon;
  if (end == JobTime::min()) return;

  blame_.work.sort();
  const std::span<const Stay> work = blame_.work.between(kFirstInterval, kLastInterval);
  if (!first_seen_ && !work.empty()) first_seen_ = Grid::start(work.front().interval);
  if (look.job_start == JobTime::max()) look.job_start = first_seen_.value_or(end);
  JobTime now = judged_.value_or(std::min(end, std::max(look.job_start, first_seen_.value_or(end))));
  end = std::max(end, now);
  blame_peer_waits(blame_, situation.statuses, oldest_,
                   situation.horizon == JobTime::max() ? kLastInterval : grid.of(end) - 1);
  blame_.close(grid.of(now), grid.of(end), look.least_rate * nanoseconds(grid.last_moment(0) - JobTime{}) / 4);
  profiles_.follow(situation.statuses);
  if (situation.has_calls) {
    standstill_.look(situation.statuses, situation.lost_events, settings_.stall_after, situation.sites);
  } else {
    standstill_.look_at_samples(situation.statuses, settings_.stall_after, situation.sites);
  }
  const bool has_ended = situation.horizon == JobTime::max();
  // The next fixed moment may never come if the job has fallen silent, as it does in a restart.
  const bool is_silent = std::exchange(horizon_, end).value_or(tracker_.tracked.empty() ? JobTime::min() : end) == end;
  for (look.now = now; !look.is_last;) {
    // Where nothing is lost and no finding holds, there is nothing to see until the next loss.
    const std::span<const Loss> ahead = blame_.losses.between(oldest_at(now), kLastInterval);
    const JobTime busy_from = std::min(end - kShortestSpan, ahead.empty() ? end : Grid::start(ahead.front().interval));
    const JobTime next = next_look(is_calm() ? std::max(now, busy_from) : now, end, look);
    if (next > end && !has_ended && (!is_silent || now == end)) break;
    look.is_last = next >= end && has_ended;
    look.now = now = std::min(next, end);
    look_at(look, situation, has_ended ? look.is_last : grid.look_after(now) > end);
  }
  judged_ = now;
  follow_hang(look, situation);

  blame_.losses.erase(blame_.losses.between(kFirstInterval, oldest_at(now - kRecent) - 1));
  blame_.effects.erase(blame_.effects.between(kFirstInterval, oldest_ - 1));
  blame_.work.erase(blame_.work.between(kFirstInterval, oldest_ - 1));
  blame_.avoidable.erase(blame_.avoidable.between(kFirstInterval, oldest_ - 1));
  profiles_.forget_before(oldest_);
  excerpts_.erase(excerpts_.begin(), excerpts_.lower_bound(ExcerptRule::period_of(now) - 1));
  if (situation.horizon != JobTime::max()) return;
  blame_ = RecentBlame(ranks_);
  profiles_ = RankProfiles(0);
  excerpts_.clear();
}

void Findings::look_at(Look look, const Situation& situation, bool is_latest) {
  const Interval oldest = std::max(oldest_, oldest_at(look.now));
  for (const Loss& loss : blame_.losses.between(std::exchange(oldest_, oldest), oldest - 1)) tracker_.settle(loss);
  const Interval latest = look.grid.of(look.now);
  const auto [open_losses, open_effects] =
      is_latest ? add_open_waits(look, situation) : std::pair<std::size_t, std::size_t>{};
  const Interval last = look.is_last ? kLastInterval : latest;
  const std::span<Loss> losses = blame_.losses.between(oldest, last);
  profiles_.hide_after(last);

  look.since =
      std::min(look.now, std::max({Grid::start(oldest), look.job_start, first_seen_.value_or(look.job_start)}));
  const Duration span = look.is_last ? look.now - look.since : std::max(look.now - look.since, kShortestSpan);
  const Evidence evidence{ranks_,
                          losses,
                          blame_.effects.between(oldest, last),
                          blame_.work.between(oldest, last),
                          blame_.avoidable.between(oldest, last),
                          profiles_,
                          situation.sites,
                          std::max(look.least_rate * nanoseconds(span), 1.0),
                          situation.clock_error};
  // A finding is announced with its caveat and its saving.
  std::vector<Finding> news;
  const auto announce = std::exchange(look.announce, [&](const Finding& finding) { news.push_back(finding); });
  tracker_.update(diagnose(evidence), losses, look);
  blame_.losses.erase(blame_.losses.between(latest, latest).last(open_losses));
  blame_.effects.erase(blame_.effects.between(latest, latest).last(open_effects));

  Playbacks playbacks;
  estimate_savings(look, situation.sites, is_latest, playbacks);
  cut_examples(look, situation.sites, playbacks);
  for (Tracked& one : tracker_.tracked) {
    Finding& finding = one.finding;
    if (one.last_diagnosed == look.now && finding.hang() == nullptr) {
      const Bottleneck& waits = finding.waits();
      const std::string problem =
          (waits.cause.is_stretch || (!one.is_sampled && is_of_threads(finding.reason))) && !waits.causing.empty()
              ? situation.sampling_problem(waits.causing.front())
              : "";
      finding.caveat = situation.is_archive && finding.reason == Reason::kMoreWork
                           ? std::optional(Note{NoteKind::kArchiveHidesReason})
                       : problem.empty() ? std::nullopt
                                         : std::optional(Note{.kind = NoteKind::kNoSampling, .subject = problem});
    }
    std::ranges::replace_if(news, [&](const Finding& told) { return told.id == finding.id; }, finding);
  }
  profiles_.hide_after(kLastInterval);
  std::ranges::for_each(news, announce);
}

SiteId Findings::origin_now(WorldRank rank, JobTime now) const {
  if (const Activity* activity = standstill_.activity(rank))
    return activity->main_call() != nullptr ? activity->main_call()->site : activity->origin;
  Weights<SiteId> origins;
  profiles_.for_each_sample(std::array{Pick{rank, Grid(ranks_).of(now - 1s), kLastInterval}},
                            [&](const Sample& sample, double time) { origins.add(sample.origin, time); });
  return origins.heaviest();
}

std::pair<std::size_t, std::size_t> Findings::add_open_waits(const Look& look, const Situation& situation) {
  const JobTime newest = newest_of(situation.statuses);
  const Interval interval = look.grid.of(look.now);
  std::map<WorldRank, SiteId> origins;
  for (const OpenCause& cause : standstill_.causes) {
    const auto& status = situation.statuses[raw(cause.rank)];
    const bool is_current = status && !status->ended && status->observed > newest - kStaleStatus;
    const SiteId origin = is_current ? origin_now(cause.rank, newest) : kNoSite;
    if (origin == kNoSite || cause.cost <= 0 || (standstill_.causes.size() > 1 && cause.longest_wait < kSharedOpenWait))
      continue;
    origins[cause.rank] = origin;
    blame_.losses.add(
        {interval, look.grid.of(newest - cause.longest_wait), origin, origin, cause.rank, cause.cost, 0, true});
  }
  std::size_t effects = 0;
  for (const OpenWait& wait : standstill_.waits) {
    const auto origin = origins.find(wait.root);
    if (origin == origins.end() || wait.metric == Metric::kFinalizeWait) continue;
    blame_.effects.add({interval, origin->second, wait.site, kNoRank, wait.rank,
                        static_cast<float>((newest - wait.since).count()), 1, wait.metric});
    ++effects;
  }
  blame_.losses.sort();
  blame_.effects.sort();
  return {origins.size(), effects};
}

void Findings::follow_hang(const Look& look, const Situation& situation) {
  // A hung job is ended rank by rank, and its report should show the hang as it was.
  if (look.is_last || std::ranges::any_of(situation.statuses, [](const auto& status) {
        return status && status->ended && !status->finalized;
      }))
    return;
  std::optional<Finding> hang = standstill_.hang;
  if (hang && hang->reason == Reason::kStall && !hang->caveat && !hang->hang()->is_knot()) {
    const std::vector<WorldRank>& causing = hang->waits().causing;
    const SiteId origin = origin_now(causing.front(), look.now);
    Claim claim{.time = 1};
    claim.origins.add(origin, 1);
    claim.paths.add(origin, 1);
    const Evidence evidence{.ranks = ranks_, .profiles = profiles_, .sites = situation.sites};
    std::get<Hang>(hang->facts).waits.cause =
        explain(claim, {pick(causing, oldest_, kLastInterval)}, evidence).waits.cause;
  }
  if (hang) {
    JobTime all_stuck = JobTime::min();
    for (const OpenWait& wait : standstill_.waits) all_stuck = std::max(all_stuck, wait.since);
    const Duration end = newest_of(situation.statuses) - look.job_start;
    hang->spells = {{std::max(all_stuck, look.job_start) - look.job_start, end}};
    hang->example = example_of_hang(*hang->hang(), end, std::min(kHangShown, end - hang->spells.front().from));
  }
  tracker_.show_hang(hang ? &*hang : nullptr, look);
}

std::vector<Finding> Findings::report() const {
  std::vector<Finding> findings;
  for (const Tracked& one : tracker_.tracked) findings.push_back(one.finding);
  // A cause that is known says more than waiting without one.
  std::ranges::stable_sort(findings, std::greater{}, [](const Finding& finding) {
    return std::tuple(finding.reason == Reason::kDeadlock, finding.active && finding.hang() != nullptr,
                      seconds(finding.lost) * (finding.reason == Reason::kNoSingleCause ? 0.5 : 1));
  });
  return findings;
}

}  // namespace waitline
