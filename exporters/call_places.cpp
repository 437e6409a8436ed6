#include "exporters/call_places.hpp"

#include <algorithm>
#include <tuple>

namespace waitline {

std::vector<CallPlace> call_places(const JobReport& report) {
  std::map<std::tuple<std::string_view, std::string_view, std::string_view, std::uint32_t>, SiteTotals> merged;
  for (const auto& [id, entry] : report.sites) {
    if (entry.totals == SiteTotals{}) continue;
    merged[{entry.site.name, report.caller_of(entry.site), entry.site.file, entry.site.line}] += entry.totals;
  }
  std::vector<CallPlace> places;
  for (const auto& [key, totals] : merged) {
    const auto& [call, function, file, line] = key;
    places.push_back({std::string(call), {std::string(function), std::string(file), line}, totals});
  }
  std::ranges::stable_sort(places, std::greater{},
                           [](const CallPlace& place) { return place.totals.metrics.waiting(); });
  return places;
}

}  // namespace waitline
