// All that aggregator 0 knows of one job.
#pragma once

#include <map>
#include <memory>

#include "agg/blame/window_schedule.hpp"
#include "agg/budget/extrapolation.hpp"
#include "agg/partition/partition_gauge.hpp"
#include "agg/partition/rolling_partition.hpp"
#include "agg/results/absent_findings.hpp"
#include "agg/results/job_sources.hpp"
#include "agg/results/job_totals.hpp"
#include "agg/series/job_profile.hpp"
#include "agg/series/notebook_log.hpp"
#include "core/snapshot.hpp"

namespace waitline {

struct JobRecord {
  /// How long a job whose known collectors have closed waits for one that has not been heard of yet.
  static constexpr Duration kWaitForUnseenRanks = 3s;
  /// All nodes of a later job must find its key taken, and they start within this time.
  static constexpr Duration kKeptForLaterJob = 1min;

  /// It lacks the number of aggregators, and the ids of the jobs that a kernel has started.
  [[nodiscard]] JobReport report(JobTime now, Detail detail) const;
  /// Call it after each window.
  void estimate_pause(JobTime horizon);

  JobInfo info;
  JobTime opened{};
  std::optional<JobTime> ended;
  JobTime kept_until = JobTime::min();
  std::optional<Plan> plan;
  std::optional<Owners> next_owners;
  JobSources sources;
  JobTotals totals;
  SiteTable sites;
  WindowSchedule windows;
  Budget budget;
  Extrapolation extrapolation;
  JobProfile profile;
  JobGauges gauges;
  Series memory;      // of the fullest node
  Findings findings;  // while they are absent, a summary
  std::unique_ptr<AbsentFindings> absent;
  std::optional<NotebookLog> notebook;
  bool has_new_gauges = false;
  bool has_new_course = false;
  JobTime course_judged{};
  PartitionGauge partition_gauge{1};
  std::optional<RollingPartition> partition;
  std::uint64_t moved_ranks = 0;
  std::uint32_t recordings = 0;
};

/// Snapshots share those that have ended, since nothing that a report shows changes any more.
using JobRecords = std::map<JobKey, std::shared_ptr<JobRecord>>;

}  // namespace waitline
