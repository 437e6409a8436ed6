// All that aggregator 0 answers, by HTTP or through a collector.
#pragma once

#include "agg/results/coordinator.hpp"
#include "daemon/api/access.hpp"
#include "daemon/index/job_index.hpp"
#include "exporters/http/routes.hpp"

namespace waitline {

/// What a snapshot must have for a request to this path.
Wanted reports_needed_for(std::string_view path);

struct AggregatorRoutes {
  [[nodiscard]] Response respond_to(const Viewer& viewer, std::string_view method, std::string_view path) const;

  std::shared_ptr<const Snapshot> snapshot;
  const ReportStore* store = nullptr;  // it has both or neither
  JobIndex* index = nullptr;
  /// Empty without a flight recorder. It returns nothing if the analysis is held up.
  std::function<std::optional<RecordingVerdict>(const std::string& job_id)> order_recording;
  bool is_service = false;  // and does not end with one command
};

}  // namespace waitline
