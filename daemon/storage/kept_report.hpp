// The report that `waitline run` keeps on disk: in case it is killed with the job, and for the next run of the command.
#pragma once

#include "core/report.hpp"
#include "daemon/settings.hpp"

namespace waitline {

std::uint64_t hash_of_command(const std::vector<std::string>& command);

/// Whether there is a file that a running job's report may go to.
bool keeps_report(const OutputOptions& options);
/// Replaces the files with the report that would go there if the command ended now.
void keep_report(std::vector<JobReport> reports, const Settings& options);

struct KeptRun {
  std::uint64_t steps = 0;  // that it made, or was to make
  std::string program;
  std::uint32_t ranks = 0;
  std::optional<EarlierRun> finished;
};

/// The same command's earlier run, if --json names its report.
KeptRun earlier_run_of(const Settings& options);

}  // namespace waitline
