// Writes final reports where the user asked for them.
#pragma once

#include <cstdio>

#include "core/report.hpp"
#include "daemon/options.hpp"

namespace waitline {

std::vector<JobReport> all_reports(const ReportSource& source);

/// Throws std::system_error if a file could not be written later. It changes no file.
void check_output(const OutputOptions& options);
/// The job with the most rank time goes to the named file, and any others beside it. Throws std::system_error.
void write_output(const OutputOptions& options, std::vector<JobReport> reports, std::FILE* text_stream);

/// Replaces a regular file in one step, so that a reader never sees a part of it. "-" is standard output.
void write_file(const std::string& name, const std::string& contents);

}  // namespace waitline
