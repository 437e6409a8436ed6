// Copies of the results, for other threads. Only the reports that a reader wants are made.
#pragma once

#include "agg/results/job_record.hpp"
#include "core/snapshot.hpp"

namespace waitline {

struct ReportMaker {
  /// Each job that `earlier` has keeps its reports from there, unless they are wanted and not current.
  [[nodiscard]] std::vector<Snapshot::Job> jobs(const Wanted& wanted, const Snapshot& earlier, bool is_same_step) const;
  /// For a job that is running, it makes the report now.
  [[nodiscard]] Snapshot::ReportSource source(const std::shared_ptr<JobRecord>& job, Detail detail) const;

  const JobRecords& records;
  JobTime now{};
  std::uint32_t aggregators = 1;
};

}  // namespace waitline
