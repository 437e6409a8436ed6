// The routes behind `waitline report`, which know running jobs and stored reports alike.
#pragma once

#include "daemon/storage/report_store.hpp"
#include "exporters/http/routes.hpp"

namespace waitline {

/// As text, and as JSON. Each lists the reports; with "/ID" after it, it gives one.
inline constexpr std::string_view kReportsPath = "/reports";
inline constexpr std::string_view kJsonReportsPath = "/api/v1/reports";

bool asks_for_report(std::string_view path);

Response respond_with_report(const Snapshot& live, const std::vector<ReportStore::Entry>& stored,
                             std::string_view path);

}  // namespace waitline
