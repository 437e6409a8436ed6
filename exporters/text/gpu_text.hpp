// The words for a job's GPUs.
#pragma once

#include "core/report.hpp"

namespace waitline {

/// Of the findings that a job does not use its GPUs, or crowds on one.
std::string unused_gpus_summary(const Finding& finding, bool past);
std::string unused_gpus_advice(const Finding& finding);

/// Each is empty where nothing is known.
std::string gpus_text(const JobReport& report);
std::string gpu_wait_table(const JobReport& report);

}  // namespace waitline
