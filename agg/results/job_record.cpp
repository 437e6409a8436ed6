#include "agg/results/job_record.hpp"

namespace waitline {

JobReport JobRecord::report(JobTime now) const {
  JobReport report{.job = info};
  sources.describe(report, ended.value_or(now), ended.has_value());
  History history = totals.history().unpacked();
  report.findings = findings.report();
  const bool hangs =
      std::ranges::any_of(report.findings, [](const Finding& one) { return one.active && one.hang() != nullptr; });
  if (has_only_samples(info.kind)) {
    totals.chart_spans(history);
  } else {
    findings.standstill().chart(history, hangs);
  }
  totals.describe(report, ended.has_value(), history);
  std::unordered_map<SiteId, SiteTotals> stuck;
  for (const auto& [rank, call] : findings.standstill().hung_calls) {
    if (hangs) stuck[call.site] += {1, call.exit - call.enter};
  }
  report.sites = sites.report(stuck);
  report.profile = profile.report(sites);
  profile.join_call_tree(report, sites);
  if (!totals.all_ranks_seen() && (ended || now - opened > kWaitForUnseenRanks))
    report.notes.insert(report.notes.begin(), {NoteKind::kUnseenRanks, report.unseen_ranks()});

  report.partition = {.epoch = plan ? plan->stamp.epoch : 0,
                      .owners = plan ? plan->owners : next_owners.value_or(Owners{}),
                      .moved_ranks = moved_ranks};
  gauge.describe(report.partition);
  if (!kernel) return report;
  report.kernel = kernel->report();
  for (Finding& finding : report.findings) finding.id += KernelRecord::kFirstOtherFinding;
  std::ranges::copy(kernel->findings(), std::back_inserter(report.findings));
  std::ranges::stable_sort(report.findings, std::greater{}, [](const Finding& one) {
    return std::pair(one.active, waitline::info(one.reason).group == ReasonGroup::kKernelMemory);
  });
  report.efficiency.reset();
  if (report.kernel->state.fate > KernelFate::kLeft) report.state = JobState::kAborted;
  return report;
}

}  // namespace waitline
