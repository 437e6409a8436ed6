// Each command returns the process's exit status, and throws what it cannot get past.
#pragma once

#include "daemon/settings.hpp"

namespace waitline {

int run_job(const RunOptions& options);
int attach_to_job(const AttachOptions& options);
int replay_archive(const ReplayOptions& options);
int show_top(const TopOptions& options);
int show_report(const ReportOptions& options);
int request_recording(const AskOptions& options, const std::string& job);
/// `configuration_problem` is empty if there is none.
int check_node(const CollectorOptions& options, const std::string& configuration_file,
               const std::string& configuration_problem);
int serve_as_sidecar(const SidecarOptions& options);
int serve_kernel(const KernelDaemonOptions& options);
int serve_as_collector(const CollectorOptions& options);
int serve_as_aggregator(const AggregatorOptions& options);
/// Whether a launcher has started several aggregators already.
bool is_launched_as_team();
/// Runs that many copies of the command line as an MPI program.
int supervise_aggregators(std::uint32_t count, std::vector<std::string> arguments);

}  // namespace waitline
