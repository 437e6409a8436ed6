// The words for a run's course: its steps, memory, files and end, and what it has asked Slurm for.
#pragma once

#include "core/report.hpp"

namespace waitline {

/// Of a finding whose facts are of a job.
std::string course_summary(const Finding& finding, bool past);
std::string course_advice(const Finding& finding);

/// Each is empty where nothing is known.
std::string steps_text(const JobReport& report);
std::string memory_text(const JobReport& report);
std::string allocation_text(const JobReport& report);
std::string earlier_run_text(const JobReport& report);
/// The lines of a batch script that would fit the job better. None before its end.
std::vector<std::string> fitting_options(const JobReport& report);
std::string file_table(const JobReport& report);

}  // namespace waitline
