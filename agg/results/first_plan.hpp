// Gives a job's ranks to the aggregators, before anything is known of its pattern.
#pragma once

#include "agg/results/coordinator_settings.hpp"
#include "agg/results/job_record.hpp"

namespace waitline {

/// Sets the job's next owners. A small job goes whole to the aggregator that the `others` keep least busy.
void lay_out(JobRecord& job, const JobRecords& others, const CoordinatorSettings& settings, JobTime now);

/// After a restart. The job keeps its owners if they still fit the aggregators.
const Plan& resume_plan(JobRecord& job, const JobRecords& others, const CoordinatorSettings& settings, JobTime now);

}  // namespace waitline
