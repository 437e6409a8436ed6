// The aggregators that `waitline run` starts for itself: one on a thread, or several as an MPI program.
#pragma once

#include <memory>

#include "core/report.hpp"
#include "daemon/launch/signals.hpp"
#include "daemon/settings.hpp"
#include "wire/link/sockets.hpp"

namespace waitline {

class Analysis {
 public:
  virtual ~Analysis() = default;

  /// What has happened since the last call. Archives come only with finish().
  virtual std::vector<News> take_news() = 0;
  /// Gives collectors on other nodes a moment to close, ends all jobs, and returns their reports.
  virtual std::vector<JobReport> finish() = 0;

  std::string endpoint;        // of aggregator 0
  std::string local_endpoint;  // the same, for a collector in this process
  std::string url;
};

/// The link that one command makes for itself.
struct OwnLink {
  OwnLink(const TeamOptions& team, bool to_other_nodes);
  [[nodiscard]] std::optional<LinkKeys> keys() const { return key ? std::optional(LinkKeys{*key}) : std::nullopt; }

  bool spans_nodes;
  std::optional<LinkKey> key;  // wherever it has a port, which other users could reach
};

std::unique_ptr<Analysis> start_analysis(Network& network, const OwnLink& link, const Settings& options,
                                         const Signals& signals);

}  // namespace waitline
