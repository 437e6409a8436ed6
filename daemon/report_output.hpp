// Writes final reports where the user asked for them.
#pragma once

#include <cstdio>

#include "core/report.hpp"
#include "daemon/options.hpp"

namespace waitline {

std::vector<JobReport> all_reports(const ReportSource& source);

/// Throws std::system_error if a file could not be written later. It changes no file.
void check_output(const OutputOptions& options);
/// With --quiet, only a deadlock or a failure.
void show_news(const OutputOptions& options, const News& news);

/// The job with the most rank time goes to the named file, and any others beside it. Throws std::system_error.
void write_output(const OutputOptions& options, std::vector<JobReport> reports, std::FILE* text_stream);

}  // namespace waitline
