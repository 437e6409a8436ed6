#include "agg/results/judging.hpp"

namespace waitline {
namespace {

/// Up to here, judging takes a few milliseconds.
constexpr std::uint32_t kMostRanksJudgedInStep = 1024;
/// Then the steps wait after all, so that ledgers cannot pile up.
constexpr std::size_t kMostWindowsWaiting = 4;
/// Each node tells its course once a second, and a large job has many.
constexpr Duration kBetweenCourses = 500ms;

}  // namespace

void Judging::announce(const Finding& finding) {
  if (!job_.ended && !settings_.is_archive) notices_.announce(job_, finding, settings_.records);
}

Findings::Situation Judging::situation(const Statuses& statuses, const SiteTable& sites, JobTime horizon) {
  return {.horizon = horizon,
          .statuses = statuses,
          .sites = sites,
          .is_archive = settings_.is_archive,
          .has_calls = job_.info.kind == JobKind::kMpi,
          .lost_events = job_.totals.lost_events() || job_.extrapolation.paused() > 0ns,
          .pause = job_.budget.pause(),
          .clock_error = job_.sources.clock_error(),
          .sampling_problem = [this](WorldRank rank) { return job_.sources.sampling_problem(rank); },
          .announce = [this](const Finding& finding) { announce(finding); }};
}

void Judging::add(Ledger ledger) {
  job_.profile.add(ledger, job_.sites);
  for (const Observation& observation : ledger.observations) {
    job_.gauges.add(observation);
    job_.has_new_gauges |= !observation.gauges.empty();
    if (observation.kernel.empty() || job_.info.kind != JobKind::kKernel) continue;
    (job_.notebook ? *job_.notebook : job_.notebook.emplace()).add(observation.kernel.front(), observation.observed);
    job_.has_new_gauges = true;
  }
  if (job_.absent) {
    job_.absent->ledgers.push_back(std::move(ledger));
  } else {
    job_.findings.add(ledger, job_.sites);
  }
}

void Judging::judge_course(JobTime now) {
  const Course course = job_.sources.course();
  if (course.memory.used > 0)
    add_reading(job_.memory, {now, static_cast<double>(course.memory.used)}, GaugeInfo::kPeak);
  job_.findings.judge_course({.course = course,
                              .statuses = job_.totals.statuses(),
                              .sites = job_.sites,
                              .profile = job_.profile,
                              .now = now,
                              .has_ranks = !job_.info.is_single(),
                              .node_of = [&](WorldRank rank) { return job_.sources.node_of(rank); },
                              .memory_at = [&](WorldRank rank) { return job_.sources.memory_at(rank); }},
                             situation(job_.totals.statuses(), job_.sites, {}));
}

void Judging::judge_new_gauges() {
  if (job_.absent) return;
  const JobTime now = job_.has_new_course ? newest_of(job_.totals.statuses()) : JobTime{};
  if (job_.has_new_course && (now >= job_.course_judged + kBetweenCourses || job_.sources.all_closed())) {
    std::tie(job_.has_new_course, job_.course_judged) = std::pair(false, now);
    judge_course(now);
  }
  if (!std::exchange(job_.has_new_gauges, false)) return;
  job_.findings.judge_gauges(job_.gauges, job_.notebook ? &*job_.notebook : nullptr,
                             situation(job_.totals.statuses(), job_.sites, {}));
}

void Judging::take_back(bool waits) {
  if (!job_.absent || !job_.absent->has_ended(waits || job_.absent->horizons.size() > kMostWindowsWaiting)) return;
  const std::unique_ptr<AbsentFindings> back = std::move(job_.absent);
  job_.findings = std::move(back->findings);
  for (const Finding& finding : back->news) announce(finding);
  for (Ledger& ledger : back->ledgers) job_.findings.add(std::exchange(ledger, {}), job_.sites);
  judge_new_gauges();
  if (!back->horizons.empty()) judge(back->horizons.back());
}

void Judging::judge(JobTime horizon) {
  const bool is_last = horizon == JobTime::max();
  if (job_.absent) {
    job_.absent->horizons.push_back(horizon);
    return take_back(is_last);
  }
  if (is_last || !settings_.spawn || job_.info.ranks <= kMostRanksJudgedInStep)
    return job_.findings.judge(situation(job_.totals.statuses(), job_.sites, horizon));

  job_.absent = std::make_unique<AbsentFindings>(
      AbsentFindings{std::exchange(job_.findings, job_.findings.summary()), job_.totals.statuses(), job_.sites});
  AbsentFindings& away = *job_.absent;
  Findings::Situation copied = situation(away.statuses, away.sites, horizon);
  copied.sampling_problem = [sources = job_.sources](WorldRank rank) { return sources.sampling_problem(rank); };
  copied.announce = [&away](const Finding& finding) { away.news.push_back(finding); };
  away.has_ended = settings_.spawn([&away, copied = std::move(copied)] { away.findings.judge(copied); });
}

}  // namespace waitline
