// The coordinator's part in the findings: it brings them evidence, has them judged, and tells what is new.
#include "agg/results/coordinator.hpp"

namespace waitline {
namespace {

/// Up to here, judging takes a few milliseconds.
constexpr std::uint32_t kMostRanksJudgedInStep = 1024;
/// Then the steps wait after all, so that ledgers cannot pile up.
constexpr std::size_t kMostWindowsWaiting = 4;

}  // namespace

void Coordinator::take_findings(Job& job, Ledger& ledger) {
  job.profile.add(ledger, job.sites);
  for (const Sighting& sighting :
       job.info.kind == JobKind::kKernel ? std::span(ledger.sightings) : std::span<Sighting>()) {
    for (const KernelUpdate& update : sighting.kernel) {
      if (!job.kernel) job.kernel.emplace();
      job.kernel->add(update, [&](const Finding& finding) { announce(job, finding); });
    }
  }
  if (job.absent) {
    job.absent->ledgers.push_back(std::move(ledger));
  } else {
    job.findings.add(ledger, job.sites);
  }
}

void Coordinator::take_back_findings(Job& job, bool waits) {
  if (!job.absent || !job.absent->has_ended(waits || job.absent->horizons.size() > kMostWindowsWaiting)) return;
  const std::unique_ptr<AbsentFindings> back = std::move(job.absent);
  job.findings = std::move(back->findings);
  for (const Finding& finding : back->news) announce(job, finding);
  for (const Ledger& ledger : back->ledgers) job.findings.add(ledger, job.sites);
  if (!back->horizons.empty()) judge(job, back->horizons.back());
}

void Coordinator::judge(Job& job, JobTime horizon) {
  const bool is_last = horizon == JobTime::max();
  if (job.absent) {
    job.absent->horizons.push_back(horizon);
    return take_back_findings(job, is_last);
  }
  const auto situation_in = [&](const Statuses& statuses, const SiteTable& sites) {
    return Findings::Situation{.horizon = horizon,
                               .statuses = statuses,
                               .sites = sites,
                               .is_archive = settings_.is_archive,
                               .has_calls = job.info.kind == JobKind::kMpi,
                               .lost_events = job.totals.lost_events(),
                               .clock_error = job.sources.clock_error()};
  };
  if (is_last || !settings_.spawn || job.info.ranks <= kMostRanksJudgedInStep) {
    Findings::Situation situation = situation_in(job.totals.statuses(), job.sites);
    situation.sampling_problem = [&](WorldRank rank) { return job.sources.sampling_problem(rank); };
    situation.announce = [&](Finding finding) {
      finding.id += job.kernel ? KernelRecord::kFirstOtherFinding : 0;
      announce(job, finding);
    };
    return job.findings.judge(situation);
  }
  job.absent = std::make_unique<AbsentFindings>(
      AbsentFindings{std::exchange(job.findings, job.findings.summary()), job.totals.statuses(), job.sites});
  AbsentFindings& away = *job.absent;
  Findings::Situation situation = situation_in(away.statuses, away.sites);
  situation.sampling_problem = [sources = job.sources](WorldRank rank) { return sources.sampling_problem(rank); };
  situation.announce = [&away](const Finding& finding) { away.news.push_back(finding); };
  away.has_ended = settings_.spawn([&away, situation = std::move(situation)] { away.findings.judge(situation); });
}

}  // namespace waitline
