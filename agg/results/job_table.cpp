#include "agg/results/job_table.hpp"

#include "core/limits.hpp"

namespace waitline {
namespace {

bool fits_beside_running_jobs(const JobInfo& info, const JobRecords& jobs) {
  std::size_t own_jobs = 1;
  std::uint64_t own_ranks = info.ranks;
  std::uint64_t all_ranks = info.ranks;
  for (const auto& [key, job] : jobs) {
    if (job->ended) continue;
    all_ranks += job->info.ranks;
    own_jobs += job->info.user == info.user ? 1 : 0;
    own_ranks += job->info.user == info.user ? job->info.ranks : 0;
  }
  return own_jobs <= kMaxJobsPerUser && own_ranks <= kMaxRanksPerUser && all_ranks <= kMaxRanksInAll;
}

}  // namespace

JobRecord* JobTable::open(const JobInfo& info, const FindingSettings& findings, JobTime now) {
  if (!fits_beside_running_jobs(info, records)) return nullptr;
  const auto is_full = [&] {
    std::uint64_t ranks = info.ranks;
    for (const auto& [key, job] : records) ranks += job->info.ranks;
    return records.size() == kMaxJobs || ranks > kMaxRanksInAll;
  };
  while (is_full()) {
    const auto oldest = std::ranges::min_element(
        records, {}, [](const auto& entry) { return entry.second->ended.value_or(JobTime::max()); });
    if (!oldest->second->ended) return nullptr;
    records.erase(oldest);
  }
  JobRecord job{.info = info,
                .opened = now,
                .totals = JobTotals(info.ranks),
                .profile = JobProfile(info.ranks),
                .gauges = JobGauges(info.ranks),
                .findings = Findings(info.ranks, findings)};
  for (int twin = 2; find(job.info.id) != nullptr; ++twin) job.info.id = info.id + "-" + std::to_string(twin);
  return records.emplace(info.key, std::make_shared<JobRecord>(std::move(job))).first->second.get();
}

JobRecord* JobTable::find(JobKey key) const {
  const auto found = records.find(key);
  return found == records.end() ? nullptr : found->second.get();
}

JobRecord* JobTable::find(const std::string& id) const {
  const auto found = std::ranges::find_if(records, [&](const auto& entry) { return entry.second->info.id == id; });
  return found == records.end() ? nullptr : found->second.get();
}

bool JobTable::any_running() const {
  return std::ranges::any_of(records, [](const auto& entry) { return !entry.second->ended; });
}

}  // namespace waitline
