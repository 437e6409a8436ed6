// The findings that come from gauges in words, and a kernel's cells.
#pragma once

#include "core/report.hpp"

namespace waitline {

/// Its file may be "cell 3".
CodePlace as_code_place(const PythonPlace& place);

std::string resource_summary(const Finding& finding);
std::string resource_advice(const Finding& finding);
/// Its latest cells as a table.
std::string cell_table(const KernelReport& kernel, std::size_t most);

}  // namespace waitline
