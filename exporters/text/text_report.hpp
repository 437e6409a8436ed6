// One screen on a job: how well it ran, where it waited, and what to do about it.
#pragma once

#include <string>

#include "core/report.hpp"

namespace waitline {

std::string text_report(const JobReport& report);

/// A few lines, for `waitline top`.
std::string text_status(const JobReport& report);

}  // namespace waitline
