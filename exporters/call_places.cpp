#include "exporters/call_places.hpp"

#include <algorithm>
#include <tuple>

#include "core/text.hpp"

namespace waitline {

std::string short_location(const std::string& file, std::uint32_t line) {
  return std::string(base_name(file)) + (line > 0 ? ":" + std::to_string(line) : "");
}

std::string CallPlace::where() const {
  const std::string location = short_location(file, line);
  if (location.empty()) return function;
  return function.empty() || location.starts_with(function + "+") ? location : function + " (" + location + ")";
}

std::vector<CallPlace> call_places(const JobReport& report) {
  std::map<std::tuple<std::string_view, std::string_view, std::string_view, std::uint32_t>, SiteTotals> merged;
  for (const auto& [id, entry] : report.sites) {
    if (entry.totals == SiteTotals{}) continue;
    merged[{entry.site.name, report.caller_of(entry.site), entry.site.file, entry.site.line}] += entry.totals;
  }
  std::vector<CallPlace> places;
  for (const auto& [key, totals] : merged) {
    const auto& [call, function, file, line] = key;
    places.push_back({std::string(call), std::string(function), std::string(file), line, totals});
  }
  std::ranges::stable_sort(places, std::greater{},
                           [](const CallPlace& place) { return place.totals.metrics.waiting(); });
  return places;
}

}  // namespace waitline
