// The parts of the JSON report that the page is drawn from.
#pragma once

#include <nlohmann/json.hpp>

#include "core/report.hpp"

namespace waitline {

using Json = nlohmann::ordered_json;

/// All that view_json() writes.
Json view_object(const JobReport& report);
/// The few fields of the report that the index of jobs takes.
Json outline_object(const JobReport& report);

Json findings_json(std::span<const Finding> listed, const JobReport& report);
Json profile_json(const JobReport& report);
Json call_tree_json(const JobReport& report);
Json matrix_json(const JobReport& report);
Json history_json(const JobReport& report);
Json gauges_json(const JobReport& report);
Json profile_over_time_json(const JobReport& report);
Json steps_json(const JobReport& report);
Json memory_json(const JobReport& report);
Json gpus_json(const JobReport& report);
Json gpu_waits_json(const JobReport& report);
Json files_json(const JobReport& report);
Json allocation_json(const JobReport& report);
Json earlier_run_json(const JobReport& report);
Json kernel_json(const KernelReport& kernel, const JobReport& report);
/// The latest cells.
Json cells_json(const KernelReport& kernel, std::size_t most);

}  // namespace waitline
