// Where all the time goes, in words.
#pragma once

#include <string>

#include "core/report.hpp"

namespace waitline {

/// "62 % computing, 30 % waiting in MPI, ...", or nothing.
std::string breakdown_text(const JobReport& report);
/// The functions with most time, under a heading.
std::string profile_table(const JobReport& report);
/// The user's costliest lines with what they call, unless the table of functions says as much.
std::string own_lines_table(const JobReport& report);
/// The one that has most time, where much of the profile lacks names.
std::string stripped_file(const JobReport& report);
std::string member_table(const JobReport& report);
/// "solve (a.c:12), 62 %", or nothing without a profile.
std::string costliest_code(const JobReport& report);
/// What the profile lacks, or nothing.
std::string profile_caveat(const JobReport& report);

}  // namespace waitline
