// A kernel and its findings in words.
#pragma once

#include "core/report.hpp"

namespace waitline {

/// Its file may be "cell 3".
CodePlace as_code_place(const PythonPlace& place);

std::string kernel_summary(const Finding& finding);
std::string kernel_advice(const Finding& finding);
/// Its latest cells as a table.
std::string cell_table(const KernelReport& kernel, std::size_t most);

}  // namespace waitline
