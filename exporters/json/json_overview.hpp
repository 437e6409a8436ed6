// The parts of the JSON report that the page is drawn from.
#pragma once

#include <nlohmann/json.hpp>

#include "core/report.hpp"

namespace waitline {

using Json = nlohmann::ordered_json;

Json findings_json(const JobReport& report);
Json profile_json(const JobReport& report);
Json call_tree_json(const JobReport& report);
Json matrix_json(const JobReport& report);
Json history_json(const JobReport& report);
Json kernel_json(const KernelReport& kernel);
/// The latest cells.
Json cells_json(const KernelReport& kernel, std::size_t most);

}  // namespace waitline
