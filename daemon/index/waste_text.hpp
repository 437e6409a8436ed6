// A ranking of lost core time, for a terminal and for a spreadsheet.
#pragma once

#include "exporters/json/json_overview.hpp"

namespace waitline {

/// Both take what /api/v1/waste answers.
std::string waste_text(const Json& ranking, std::size_t rows_shown);
std::string waste_csv(const Json& ranking);

/// "3.2 core-hours", in the unit that suits it.
std::string format_core_time(double core_seconds);

}  // namespace waitline
