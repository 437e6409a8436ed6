// Findings in words.
#pragma once

#include <string>

#include "core/report.hpp"

namespace waitline {

/// One sentence: who waits, where, and because of what. `report` is null where only the finding is known.
std::string summary(const Finding& finding, const JobReport* report);
std::string advice(const Finding& finding);
/// For lists that have all kinds of finding. A kernel's has only its place.
Bottleneck parties_and_places(const Finding& finding);
/// Only a hang has any.
std::span<const StuckCall> stuck_calls(const Finding& finding);

/// "rank 0 is in MPI_Recv in main (a.c:7), and waits for rank 1"
std::string describe(const StuckCall& call);
/// A line for the log.
std::string describe(const News& news);

}  // namespace waitline
