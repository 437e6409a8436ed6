// The jobs that aggregator 0 knows, within the limits on their number and size.
#pragma once

#include "agg/results/job_record.hpp"

namespace waitline {

struct JobTable {
  /// Adds a job under an id that no other has. Ended jobs make room for it; null if that is not enough.
  JobRecord* open(const JobInfo& info, const FindingSettings& findings, JobTime now);

  /// These two give null for an unknown job.
  [[nodiscard]] JobRecord* find(JobKey key) const;
  [[nodiscard]] JobRecord* find(const std::string& id) const;
  [[nodiscard]] bool any_running() const;

  JobRecords records;
};

}  // namespace waitline
