// The aggregators that `waitline run` starts for itself.
#pragma once

#include <memory>

#include "core/report.hpp"
#include "daemon/options.hpp"
#include "wire/sockets.hpp"

namespace waitline {

class Analysis {
 public:
  virtual ~Analysis() = default;

  /// Where collectors reach aggregator 0.
  [[nodiscard]] virtual std::string endpoint() const = 0;
  [[nodiscard]] virtual std::string url() const = 0;
  /// Gives collectors on other nodes a moment to close, ends all jobs, and returns their reports.
  virtual std::vector<JobReport> finish() = 0;
};

/// One aggregator on a thread of this process.
std::unique_ptr<Analysis> embed_analysis(Network& network, const RunOptions& options);

}  // namespace waitline
