// The routes behind `waitline report`, which know running jobs and stored reports alike.
#pragma once

#include "daemon/storage/report_store.hpp"
#include "exporters/http/routes.hpp"

namespace waitline {

/// As text, and as JSON. Each lists the reports; with "/ID" after it, it gives one.
inline constexpr std::string_view kReportsPath = "/reports";
inline constexpr std::string_view kJsonReportsPath = "/api/v1/reports";

/// Slurm's id of a job, or of a task in an array, stands for all its steps.
bool is_step_of(const std::string& name, const std::string& id, const std::string& array_task);

bool asks_for_report(std::string_view path);

Response respond_with_report(const Snapshot& live, const std::vector<ReportStore::Entry>& stored,
                             std::string_view path);

}  // namespace waitline
