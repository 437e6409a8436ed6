// The routes that know running jobs and the index of all jobs alike.
#pragma once

#include "daemon/index/job_index.hpp"
#include "exporters/http/routes.hpp"

namespace waitline {

/// Their paths are passed on with their queries.
inline constexpr std::string_view kWastePath = "/api/v1/waste";
inline constexpr std::string_view kListPath = "/api/v1/list";

bool asks_index(std::string_view path);

struct IndexRoutes {
  [[nodiscard]] Response respond_to(std::string_view path) const;
  /// For /metrics: the stored jobs of the last day, and the slow nodes.
  [[nodiscard]] std::string metrics() const;

  JobIndex& index;
  const ReportStore* store;  // null if nothing is stored
  const Snapshot& live;      // as this user sees it
  std::string sees_only;     // empty for all users
  bool is_service = true;
};

}  // namespace waitline
