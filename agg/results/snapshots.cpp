#include "agg/results/snapshots.hpp"

namespace waitline {

Snapshot::ReportSource ReportMaker::source(const std::shared_ptr<JobRecord>& job, Detail detail) const {
  std::map<JobKey, std::string> started;  // by a notebook's cells
  for (const Cell& cell : job->notebook ? std::span(job->notebook->report().cells) : std::span<const Cell>()) {
    for (const JobKey key : cell.jobs) {
      if (const auto other = records.find(key); other != records.end()) started[key] = other->second->info.id;
    }
  }
  auto make = [job, detail, started = std::move(started), at = now, count = aggregators] {
    auto report = std::make_shared<JobReport>(job->report(at, detail));
    report->partition.aggregators = count;
    for (Cell& cell : report->kernel ? std::span(report->kernel->cells) : std::span<Cell>()) {
      for (const JobKey key : cell.jobs) {
        if (started.contains(key)) cell.job_ids.push_back(started.at(key));
      }
    }
    return std::shared_ptr<const JobReport>(std::move(report));
  };
  if (job->ended) return make;
  return [report = make()] { return report; };
}

std::vector<Snapshot::Job> ReportMaker::jobs(const Wanted& wanted, const Snapshot& earlier, bool is_same_step) const {
  std::vector<std::shared_ptr<JobRecord>> sorted;
  for (const auto& [key, job] : records) sorted.push_back(job);
  std::ranges::sort(sorted, {}, [](const auto& job) {
    return std::tuple(job->ended.has_value(), job->info.is_single(), job->opened);
  });
  std::map<JobKey, const Snapshot::Job*> known;
  for (const Snapshot::Job& job : earlier.jobs) known[job.info.key] = &job;

  std::vector<Snapshot::Job> all;
  for (const std::shared_ptr<JobRecord>& job : sorted) {
    if (job->ended) {
      all.push_back({job->info, source(job, Detail::kSummary), source(job, Detail::kFull), Detail::kFull});
      continue;
    }
    const Snapshot::Job* before = known[job->info.key];
    Snapshot::Job& entry = all.emplace_back(before != nullptr ? *before : Snapshot::Job{job->info});
    if (!is_same_step) entry.current = Detail::kNone;
    const Detail detail = std::max(wanted(job->info), entry.summary ? Detail::kNone : Detail::kSummary);
    if (detail <= entry.current) continue;
    entry.summary = source(job, detail);
    if (detail == Detail::kFull) entry.full = entry.summary;
    entry.current = detail;
  }
  return all;
}

}  // namespace waitline
