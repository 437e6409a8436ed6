#include "exporters/call_places.hpp"

#include <algorithm>
#include <tuple>

#include "core/python_files.hpp"

namespace waitline {

std::vector<CallPlace> call_places(const JobReport& report) {
  std::map<std::tuple<std::string_view, std::string_view, std::string_view, std::uint32_t>, SiteTotals> merged;
  for (const auto& [id, entry] : report.sites) {
    if (entry.totals == SiteTotals{}) continue;
    const bool is_part = entry.site.kind == SiteKind::kMpiCall && is_compound_call(report.caller_of(entry.site));
    const Site& site = is_part ? report.sites.at(entry.site.parent).site : entry.site;
    merged[{site.name, report.caller_of(site), site.file, site.line}] += entry.totals;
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
