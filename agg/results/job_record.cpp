#include "agg/results/job_record.hpp"

namespace waitline {
namespace {

/// Over a whole run, a cause that has cost less than this share is no reason to change anything.
constexpr double kLeastShareOfRun = 0.02;

bool hangs(const JobReport& report) {
  return std::ranges::any_of(report.findings, [](const Finding& one) { return one.active && one.hang() != nullptr; });
}

/// Users act on the first finding, so a final report must not lead with a passing trifle.
void set_minor_findings_aside(JobReport& report) {
  const auto is_minor = [&](const Finding& finding) {
    // A job that has come to its end had the time and the memory that it needed. Only a growth with each step may be a
    // leak.
    if (finding.reason == Reason::kPastTimeLimit || finding.reason == Reason::kGrowingMemory)
      return report.state == JobState::kFinished &&
             (finding.reason == Reason::kPastTimeLimit || report.course.steps.marks.empty());
    return info(finding.reason).order == ReasonInfo::kByCost &&
           ratio(finding.lost, report.rank_time()) < kLeastShareOfRun;
  };
  if (std::ranges::all_of(report.findings, is_minor)) std::swap(report.findings, report.minor_findings);
  if (report.state == JobState::kFinished)
    std::ranges::stable_partition(report.findings,
                                  [](const Finding& finding) { return finding.reason != Reason::kGrowingMemory; });
  std::ranges::stable_partition(report.findings, std::not_fn(is_minor));
}

void note_pauses(JobReport& report, Duration paused) {
  report.analysed_share = std::max(1 - ratio(paused, report.elapsed), 0.0);
  // Some messages and collectives reach into each pause.
  std::erase_if(report.notes, [](const Note& note) {
    return note.kind == NoteKind::kUnmatchedHalves || note.kind == NoteKind::kIncompleteCollectives;
  });
  report.notes.push_back({.kind = NoteKind::kOverBudget,
                          .count = static_cast<std::uint64_t>(std::llround(100 * report.analysed_share)),
                          .time = paused});
}

/// Adds what a summary lacks.
void add_details(const JobRecord& job, JobReport& report) {
  const OpenCalls& open_calls = job.findings.open_calls();
  History history = job.totals.history().unpacked();
  if (has_only_samples(job.info.kind)) {
    job.totals.chart_spans(history);
  } else {
    open_calls.chart(history, hangs(report));
  }
  if (report.ranks_seen() > 0) report.history = history.report(report.began);
  report.matrix = job.totals.matrix();

  std::unordered_map<SiteId, SiteTotals> stuck;
  if (hangs(report)) {
    for (const auto& [rank, call] : open_calls.hung_calls) stuck[call.site] += {1, call.exit - call.enter};
  }
  report.sites = job.sites.report(stuck);
  report.profile = job.profile.report(job.sites);
  report.own_lines = job.profile.own_lines(job.sites);
  report.profile_axis = job.profile.axis();
  job.profile.join_call_tree(report, job.sites, job.findings.causes());
  report.gauges = job.gauges.by_rank();
  report.memory = job.memory;
  for (FileUse& file : report.course.files) file.place = job.sites.users_place_of(file.site);
  if (job.notebook) report.kernel = job.notebook->report();
}

}  // namespace

void JobRecord::estimate_pause(JobTime horizon) {
  if (horizon == JobTime::max()) {
    horizon = {};
    for (const auto& status : totals.statuses()) horizon = status ? std::max(horizon, status->until) : horizon;
  }
  if (const std::optional<Ledger> estimate =
          extrapolation.advance(budget, horizon, info.ranks, totals.history().level())) {
    sites.add(*estimate);
    totals.add(*estimate);
  }
}

JobReport JobRecord::report(JobTime now, Detail detail) const {
  JobReport report{.job = info, .findings = findings.report()};
  sources.describe(report, ended.value_or(now), ended.has_value());
  totals.describe(report, ended.has_value());
  if (!totals.all_ranks_seen() && (ended || now - opened > kWaitForUnseenRanks))
    report.notes.insert(report.notes.begin(), {NoteKind::kUnseenRanks, report.unseen_ranks()});
  if (extrapolation.paused() > 0ns) note_pauses(report, extrapolation.paused());
  report.partition = {.epoch = plan ? plan->stamp.epoch : 0,
                      .owners = plan ? plan->owners : next_owners.value_or(Owners{}),
                      .moved_ranks = moved_ranks};
  partition_gauge.describe(report.partition);
  findings.open_calls().describe(report, hangs(report));
  if (ended && !notebook) set_minor_findings_aside(report);
  if (detail == Detail::kFull) add_details(*this, report);
  // A copy that repeats the others' work waits for nobody, and is anything but efficient.
  if (std::ranges::count(report.notes, NoteKind::kLoneCopy, &Note::kind) > 0) report.efficiency.reset();
  // NCCL's kernels spin while they wait, so neither the hosts nor the GPUs show how much of the time is work.
  if (std::ranges::count(report.notes, NoteKind::kUnderNccl, &Note::kind) > 0) report.efficiency.reset();
  if (!notebook) return report;

  // A notebook's earlier cells are over, whatever they cost.
  std::ranges::stable_partition(report.findings, &Finding::active);
  report.efficiency.reset();
  if (notebook->report().state.fate > KernelFate::kLeft) report.state = JobState::kAborted;
  return report;
}

}  // namespace waitline
