// The web page, as one file that loads nothing else.
#pragma once

#include <string>

#include "core/report.hpp"

namespace waitline {

/// It asks the server that it came from for reports.
std::string live_page();
std::string saved_page(const JobReport& report);

}  // namespace waitline
