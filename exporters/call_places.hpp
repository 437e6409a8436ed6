// Totals by the place of an MPI call in the source, whatever path led there.
#pragma once

#include <string>
#include <vector>

#include "core/report.hpp"

namespace waitline {

struct CallPlace {
  std::string call;
  std::string function;
  std::string file;
  std::uint32_t line = 0;
  SiteTotals totals;

  /// "solve (solver.c:12)", or as much of that as is known.
  [[nodiscard]] std::string where() const;
};

/// Those with the most waiting first.
std::vector<CallPlace> call_places(const JobReport& report);

/// "solver.c:12", or the library and offset.
std::string short_location(const std::string& file, std::uint32_t line);

}  // namespace waitline
