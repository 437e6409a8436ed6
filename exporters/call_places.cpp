#include "exporters/call_places.hpp"

#include <algorithm>
#include <tuple>

#include "core/python_files.hpp"

namespace waitline {

std::vector<CallPlace> call_places(const JobReport& report) {
  std::map<std::tuple<std::string_view, std::string_view, std::string_view, std::uint32_t>, SiteTotals> merged;
  const bool has_python =
      std::ranges::any_of(report.sites, [](const auto& entry) { return is_users_python(entry.second.site.file); });
  const auto find = [&](SiteId id) {
    const auto found = report.sites.find(id);
    return found != report.sites.end() ? &found->second.site : nullptr;
  };
  for (const auto& [id, entry] : report.sites) {
    if (entry.totals == SiteTotals{}) continue;
    const bool is_part = entry.site.kind == SiteKind::kMpiCall && is_compound_call(report.caller_of(entry.site));
    const Site& site = is_part ? report.sites.at(entry.site.parent).site : entry.site;
    const Site& place = has_python ? *python_above(&site, find) : site;
    merged[{site.name, report.caller_of(place), place.file, place.line}] += entry.totals;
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
