// The JSON report, as docs/metrics.md describes it.
#pragma once

#include <string>

#include "core/snapshot.hpp"

namespace waitline {

std::string report_json(const JobReport& report);
/// The report without the lists that grow with the number of ranks.
std::string view_json(const JobReport& report);
/// The summary of every job.
std::string jobs_json(const Snapshot& snapshot);
std::string error_json(const std::string& message);

}  // namespace waitline
