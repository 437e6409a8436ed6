// Where all the time goes, in words.
#pragma once

#include <string>

#include "core/report.hpp"

namespace waitline {

/// "62 % computing, 30 % waiting in MPI, ...", or nothing.
std::string breakdown_text(const JobReport& report);
/// The functions with most time, under a heading.
std::string profile_table(const JobReport& report);
/// What the profile lacks, or nothing.
std::string profile_caveat(const JobReport& report);

}  // namespace waitline
