#include "agg/results/job_record.hpp"

#include "core/text.hpp"

namespace waitline {

JobReport JobRecord::report(JobTime now) const {
  JobReport report{.job = info};
  sources.describe(report, ended.value_or(now), ended.has_value());
  History history = totals.history();
  findings.standstill().chart(history);
  totals.describe(report, ended.has_value(), history);
  report.sites = sites.report();
  report.findings = findings.report();
  if (!totals.all_ranks_seen() && (ended || now - opened > kWaitForUnseenRanks)) {
    report.notes.insert(report.notes.begin(),
                        "Nothing was seen of " + describe_ranks(report.unseen_ranks()) +
                            ". Likely causes: a node without a collector, a program that is linked statically or "
                            "started without the preload, or an end before MPI_Init returned.");
  }
  report.partition = {.epoch = plan ? plan->stamp.epoch : 0,
                      .owners = plan ? plan->owners : next_owners.value_or(Owners{}),
                      .moved_ranks = moved_ranks};
  gauge.describe(report.partition);
  if (!kernel) return report;
  report.kernel = kernel->report();
  report.findings = kernel->findings();
  report.efficiency.reset();
  if (report.kernel->state.fate > KernelFate::kLeft) report.state = JobState::kAborted;
  return report;
}

}  // namespace waitline
