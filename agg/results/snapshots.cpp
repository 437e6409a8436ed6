// The coordinator's results, for other threads.
#include "agg/results/coordinator.hpp"

namespace waitline {

std::function<std::shared_ptr<const JobReport>()> Coordinator::report_of(const std::shared_ptr<JobRecord>& job) const {
  auto make = [job, now = now_, aggregators = settings_.aggregators] {
    auto report = std::make_shared<JobReport>(job->report(now));
    report->partition.aggregators = aggregators;
    return report;
  };
  if (job->ended && !job->kernel) return make;
  const std::shared_ptr<JobReport> report = make();
  for (Cell& cell : report->kernel ? std::span(report->kernel->cells) : std::span<Cell>()) {
    for (const JobKey key : cell.jobs) {
      if (const auto started = jobs_.find(key); started != jobs_.end())
        cell.job_ids.push_back(started->second->info.id);
    }
  }
  return [report] { return std::shared_ptr<const JobReport>(report); };
}

Snapshot Coordinator::snapshot() const {
  std::vector<std::shared_ptr<Job>> sorted;
  for (const auto& [key, job] : jobs_) sorted.push_back(job);
  std::ranges::sort(sorted, {}, [](const auto& job) {
    return std::tuple(job->ended.has_value(), job->info.is_script(), job->opened);
  });
  Snapshot snapshot{.health = health_};
  roll_call_.describe(snapshot.health, now_);
  for (const auto& job : sorted) snapshot.jobs.push_back({job->info, report_of(job)});
  return snapshot;
}

}  // namespace waitline
