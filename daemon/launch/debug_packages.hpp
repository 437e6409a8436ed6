// Asks the system's package manager where a stripped file's symbols are.
#pragma once

#include "core/report.hpp"

namespace waitline {

/// For the file that the profile's caveat names, if it has one.
void name_debug_packages(JobReport& report);

}  // namespace waitline
