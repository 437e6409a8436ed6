#include "agg/findings/findings.hpp"

#include "agg/evidence/peer_waits.hpp"
#include "agg/findings/examples/examples.hpp"

namespace waitline {
namespace {

/// A job's first moments count as this long, so that one slow step among them is no finding.
constexpr Duration kShortestSpan = 2500ms;

/// A delay may reach the ranks that wait for it long after the code that caused it has run. The samples of a large job
/// would take too much memory for that.
constexpr Duration kSamplesBeforeLosses = 10s;
constexpr std::uint32_t kMostRanksWithOldSamples = 4096;

/// Of several ranks that have not arrived, only the last will be to blame. So they count only after a long wait.
constexpr Duration kSharedOpenWait = 2s;
/// Nothing moves in a hang, so a longer example would show no more.
constexpr Duration kHangShown = 1s;
/// Tiny messages get rows once they cost this share of what makes a finding, so that one which holds on keeps them.
constexpr double kTinyMessagesWorthRows = 0.25;

}  // namespace

void Findings::add(const Ledger& ledger, const SiteTable& sites) {
  recent_.add(ledger, sites, oldest_);
  excerpts_.add(ledger.excerpts);
  for (const Observation& observation : ledger.observations) {
    profiles_.add(observation);
    open_calls_.add(observation);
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
  copy.open_calls_ = open_calls_;
  return copy;
}

std::vector<CauseInOrigins> Findings::causes() const {
  std::vector<CauseInOrigins> causes;
  for (const Tracked& one : tracker_.tracked) {
    if (!one.counts_losses() || !one.is_sampled) continue;
    for (const CausePart& part : one.finding.waits().cause.parts)
      causes.push_back({part.place.function, one.mend.origins, part.share * seconds(one.finding.lost)});
  }
  return causes;
}

Interval Findings::oldest_at(JobTime now) const { return Grid(ranks_).of(now - kRecent); }

bool Findings::is_calm() const { return std::ranges::none_of(tracker_.tracked, &Tracked::holds_with_losses); }

JobTime Findings::next_pass(JobTime after, JobTime end, const Pass& pass) {
  bool is_settled = true;
  std::vector<const Mend*> known;
  for (const Tracked& one : tracker_.tracked) {
    if (!one.holds_with_losses()) continue;
    known.push_back(&one.mend);
    is_settled = is_settled && after - pass.job_start >= one.finding.appeared + kRecent;
  }
  const auto brings_news = [&](JobTime moment) {
    double sudden = 0;
    for (const Loss& loss : recent_.losses.between(pass.grid.of(moment) - 2, pass.grid.of(moment))) {
      if (std::ranges::none_of(known, [&](const Mend* mend) { return mend->covers(loss); })) sudden += loss.time;
    }
    return moment <= end && sudden >= pass.least_rate * nanoseconds(kRecent);
  };
  // Judging is dear. It comes early for a sudden loss that is enough for a finding, and half as often while all is
  // known.
  const JobTime early = pass.grid.last_moment(pass.grid.of(after + 1ns));
  const JobTime usual = pass.grid.pass_after(after);
  if (known.empty()) return brings_news(early) ? early : usual;
  return is_settled && pass.grid.of(usual) % 4 == 1 && !brings_news(usual) ? pass.grid.pass_after(usual) : usual;
}

void Findings::judge(const Situation& situation) {
  const Grid grid(ranks_);
  Pass pass{
      .job_start = JobTime::max(), .grid = grid, .least_time = settings_.least_time, .announce = situation.announce};
  const JobTime newest = newest_of(situation.statuses);
  JobTime end = JobTime::min();
  double seen = 0;
  for (const auto& status : situation.statuses) {
    if (!status) continue;
    ++seen;
    end = std::max(end, status->until);
    pass.job_start = std::min(pass.job_start, status->began);
    pass.is_broken |= !status->finalized && (status->ended || status->observed < newest - kStaleStatus ||
                                             situation.horizon == JobTime::max());
  }
  pass.least_rate = settings_.least_share * (situation.is_archive ? ranks_ : seen);
  if (situation.horizon != JobTime::max()) end = situation.horizon;
  if (end == JobTime::min()) return;

  recent_.work.sort();
  const std::span<const RankTime> work = recent_.work.between(kFirstInterval, kLastInterval);
  if (!first_seen_ && !work.empty()) first_seen_ = Grid::start(work.front().interval);
  if (pass.job_start == JobTime::max()) pass.job_start = first_seen_.value_or(end);
  JobTime now = judged_.value_or(std::min(end, std::max(pass.job_start, first_seen_.value_or(end))));
  end = std::max(end, now);
  blame_peer_waits(recent_, situation.statuses, open_calls_, oldest_,
                   situation.horizon == JobTime::max() ? kLastInterval : grid.of(end) - 1);
  recent_.close(grid.of(now), grid.of(end),
                pass.least_rate * nanoseconds(grid.last_moment(0) - JobTime{}) * kTinyMessagesWorthRows);
  profiles_.follow(situation.statuses);
  if (situation.has_calls) open_calls_.update(situation.statuses);
  const bool has_ended = situation.horizon == JobTime::max();
  // The next fixed moment may never come if the job has fallen silent, as it does in a restart.
  const bool is_silent = std::exchange(horizon_, end).value_or(tracker_.tracked.empty() ? JobTime::min() : end) == end;
  for (pass.now = now; !pass.is_last;) {
    // Where nothing is lost and no finding holds, there is nothing to see until the next loss.
    const std::span<const Loss> ahead = recent_.losses.between(oldest_at(now), kLastInterval);
    const JobTime busy_from = std::min(end - kShortestSpan, ahead.empty() ? end : Grid::start(ahead.front().interval));
    const JobTime next = next_pass(is_calm() ? std::max(now, busy_from) : now, end, pass);
    if (next > end && !has_ended && (!is_silent || now == end)) break;
    pass.is_last = next >= end && has_ended;
    pass.now = now = std::min(next, end);
    run_pass(pass, situation, has_ended ? pass.is_last : grid.pass_after(now) > end);
  }
  judged_ = now;
  judge_hang(pass, situation);

  recent_.losses.erase(recent_.losses.between(kFirstInterval, oldest_at(now - kRecent) - 1));
  recent_.waits.erase(recent_.waits.between(kFirstInterval, oldest_ - 1));
  recent_.work.erase(recent_.work.between(kFirstInterval, oldest_ - 1));
  recent_.avoidable.erase(recent_.avoidable.between(kFirstInterval, oldest_ - 1));
  recent_.holdups.erase(recent_.holdups.between(kFirstInterval, oldest_ - 1));
  profiles_.forget_before(ranks_ > kMostRanksWithOldSamples ? oldest_ : oldest_at(now - kSamplesBeforeLosses));
  excerpts_.erase(excerpts_.begin(), excerpts_.lower_bound(ExcerptRule::period_of(now) - 1));
  std::erase_if(whole_playbacks_, [&](const auto& entry) { return !excerpts_.contains(entry.first); });
  if (situation.horizon != JobTime::max()) return;
  recent_ = RecentLosses(ranks_);
  profiles_ = RankProfiles(0);
  excerpts_.clear();
  whole_playbacks_.clear();
}

void Findings::run_pass(Pass pass, const Situation& situation, bool is_latest) {
  const Interval oldest = std::max(oldest_, oldest_at(pass.now));
  for (const Loss& loss : recent_.losses.between(std::exchange(oldest_, oldest), oldest - 1)) tracker_.settle(loss);
  const Interval latest = pass.grid.of(pass.now);
  bridge(situation, pass);
  const auto [open_losses, open_waits] =
      is_latest ? add_open_waits(pass, situation) : std::pair<std::size_t, std::size_t>{};
  const Interval last = pass.is_last ? kLastInterval : latest;
  const std::span<Loss> losses = recent_.losses.between(oldest, last);
  profiles_.hide_after(last);

  pass.since =
      std::min(pass.now, std::max({Grid::start(oldest), pass.job_start, first_seen_.value_or(pass.job_start)}));
  const Duration span = pass.is_last ? pass.now - pass.since : std::max(pass.now - pass.since, kShortestSpan);
  const Evidence evidence{ranks_,
                          losses,
                          recent_.waits.between(oldest, last),
                          recent_.work.between(oldest, last),
                          recent_.avoidable.between(oldest, last),
                          profiles_,
                          situation.sites,
                          std::max(pass.least_rate * nanoseconds(span), 1.0),
                          situation.clock_error,
                          recent_.holdups.between(oldest, last)};
  // A finding is announced with its caveat and its saving.
  std::vector<Finding> news;
  const auto announce = std::exchange(pass.announce, [&](const Finding& finding) { news.push_back(finding); });
  tracker_.update(diagnose(evidence), losses, pass);
  recent_.losses.erase(recent_.losses.between(latest, latest).last(open_losses));
  recent_.waits.erase(recent_.waits.between(latest, latest).last(open_waits));

  Playbacks playbacks;
  estimate_savings(pass, situation, is_latest, playbacks);
  cut_examples(pass, situation.sites, playbacks);
  for (Tracked& one : tracker_.tracked) {
    Finding& finding = one.finding;
    if (one.last_diagnosed == pass.now && std::holds_alternative<Bottleneck>(finding.facts)) {
      const Bottleneck& waits = finding.waits();
      const std::string problem =
          (waits.cause.is_stretch || (!one.is_sampled && info(finding.reason).subject == ReasonInfo::kThreads)) &&
                  !waits.causing.empty()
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

std::pair<std::size_t, std::size_t> Findings::add_open_waits(const Pass& pass, const Situation& situation) {
  const JobTime newest = newest_of(situation.statuses);
  const Interval interval = pass.grid.of(pass.now);
  std::map<WorldRank, SiteId> origins;
  for (const OpenCause& cause : open_calls_.causes) {
    const auto& status = situation.statuses[raw(cause.rank)];
    const bool is_current = status && !status->ended && status->observed > newest - kStaleStatus;
    const SiteId origin = is_current ? open_calls_.origin_of(cause.rank, newest, profiles_) : kNoSite;
    if (origin == kNoSite || cause.cost <= 0 || (open_calls_.causes.size() > 1 && cause.longest_wait < kSharedOpenWait))
      continue;
    // A rank that only polls is late because of another, and that shows once its message has come.
    if (const Activity* steady = open_calls_.activity(cause.rank, newest); steady != nullptr && steady->polls) continue;
    origins[cause.rank] = origin;
    recent_.losses.add({interval, pass.grid.of(newest - cause.longest_wait), LossKind::kMpiWait, cause.rank, origin,
                        origin, cause.cost, 0, true});
  }
  std::size_t waits = 0;
  for (const OpenWait& wait : open_calls_.waits) {
    const auto origin = origins.find(wait.root);
    if (origin == origins.end()) continue;
    recent_.waits.add({interval, origin->second, wait.site, kNoRank, wait.rank,
                       static_cast<float>((newest - wait.since).count()), 1, wait.metric});
    ++waits;
  }
  recent_.losses.sort();
  recent_.waits.sort();
  return {origins.size(), waits};
}

void Findings::judge_hang(const Pass& pass, const Situation& situation) {
  std::optional<Finding> hang =
      diagnose(HangEvidence{open_calls_, situation.statuses, profiles_, situation.sites, newest_of(situation.statuses),
                            pass.job_start, settings_.stall_after, situation.has_calls, situation.lost_events});
  if (hang && situation.has_calls) open_calls_.keep_hung_calls(situation.statuses);
  // The report of a hung job that was ended should show the hang as it was.
  if (pass.is_last || is_being_ended(situation.statuses)) return;
  std::vector<Finding> holding;
  if (hang) {
    const auto [from, to] = hang->spells.front();
    hang->example = example_of_hang(*hang->hang(), to, std::min(kHangShown, to - from));
    holding.push_back(std::move(*hang));
  }
  tracker_.follow(Tracker::Conditions::kHangs, holding, pass);
}

Pass Findings::pass_now(const Situation& situation) const {
  Pass pass{.now = newest_of(situation.statuses),
            .job_start = JobTime::max(),
            .grid = Grid(ranks_),
            .announce = situation.announce};
  for (const auto& status : situation.statuses) {
    if (status) pass.job_start = std::min(pass.job_start, status->began);
  }
  return pass;
}

void Findings::judge_course(const CourseEvidence& evidence, const Situation& situation) {
  if (const Pass pass = pass_now(situation); pass.job_start != JobTime::max())
    tracker_.follow(Tracker::Conditions::kOfCourse, diagnose(evidence, pass.job_start), pass);
}

void Findings::judge_gauges(const JobGauges& gauges, const NotebookLog* notebook, const Situation& situation) {
  const Pass pass = pass_now(situation);
  std::vector<Finding> holding;
  for (const auto& [rank, own] : gauges.by_rank()) {
    const GaugeEvidence evidence{ranks_ > 1 ? rank : kNoRank, pass.now, own, notebook};
    std::ranges::move(diagnose(evidence), std::back_inserter(holding));
  }
  tracker_.follow(Tracker::Conditions::kOfGauges, holding, pass);
}

}  // namespace waitline
