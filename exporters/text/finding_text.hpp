// Findings in words.
#pragma once

#include <string>

#include "core/report.hpp"

namespace waitline {

/// One sentence: who waits, where, and because of what. `report` is null where only the finding is known.
std::string summary(const Finding& finding, const JobReport* report);
std::string advice(const Finding& finding);
/// These two are a sentence, or empty where there is nothing to say.
std::string saving_text(const Finding& finding);
std::string parts_text(const Finding& finding);
/// Until there is an estimate, it is each rank's share of the lost time.
Duration saving_if_spread(const Finding& finding, std::uint32_t ranks);
/// What to say where no finding holds. It is calm only if there is little waiting.
struct Assessment {
  std::string text;
  bool is_calm = true;
};
Assessment verdict(const JobReport& report);
/// For lists that have all kinds of finding. One from gauges has only its rank and its place.
Bottleneck parties_and_places(const Finding& finding);
/// Only a hang has any.
std::span<const StuckCall> stuck_calls(const Finding& finding);

/// "rank 0 is in MPI_Recv in main (a.c:7), and waits for rank 1"
std::string describe(const StuckCall& call);
/// A line for the log.
std::string describe(const News& news);

}  // namespace waitline
