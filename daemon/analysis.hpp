// The aggregators that `waitline run` starts for itself: one on a thread, or several as an MPI program.
#pragma once

#include <memory>

#include "core/report.hpp"
#include "daemon/options.hpp"
#include "daemon/signals.hpp"
#include "wire/sockets.hpp"

namespace waitline {

class Analysis {
 public:
  virtual ~Analysis() = default;

  /// What has happened to findings since the last call.
  virtual std::vector<News> take_news() = 0;
  /// Gives collectors on other nodes a moment to close, ends all jobs, and returns their reports.
  virtual std::vector<JobReport> finish() = 0;

  std::string endpoint;  // of aggregator 0
  std::string url;
};

/// If the network has a key, other nodes can connect.
std::unique_ptr<Analysis> start_analysis(Network& network, const RunOptions& options, const Signals& signals);

}  // namespace waitline
