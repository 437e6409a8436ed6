// Writes the calls of traced cells as an archive.
#pragma once

#include <filesystem>
#include <istream>

namespace waitline {

/// The input has a line for each function, with line number, name and file between tabs; then an empty line; then
/// pairs of 64-bit numbers: nanoseconds, and twice the function's number plus 1 for a return.
void write_python_calls(std::istream& input, const std::filesystem::path& folder, const std::string& node);

}  // namespace waitline
