// Totals by the place of an MPI call in the source, whatever path led there.
#pragma once

#include <string>
#include <vector>

#include "core/report.hpp"

namespace waitline {

struct CallPlace {
  std::string call;
  CodePlace place;
  SiteTotals totals;
};

/// Those with the most waiting first.
std::vector<CallPlace> call_places(const JobReport& report);

}  // namespace waitline
