// Each command returns the process's exit status, and throws what it cannot get past.
#pragma once

#include "daemon/options.hpp"

namespace waitline {

int run_job(const RunOptions& options);
int attach_to_job(const AttachOptions& options);
int replay_archive(const ReplayOptions& options);
int show_top(const TopOptions& options);
int serve_kernel(const KernelDaemonOptions& options);
int serve_as_collector(const CollectorOptions& options);
int serve_as_aggregator(const AggregatorOptions& options);

}  // namespace waitline
