// The parts of the JSON report that follow the whole run.
#include "exporters/json/json_overview.hpp"

namespace waitline {

Json gauges_json(const JobReport& report) {
  Json gauges = Json::array();
  for (const auto& [rank, own] : report.gauges) {
    for (const GaugeInfo& gauge : kGauges) {
      Json points = Json::array();
      for (const auto& [at, value] : own[gauge.what].points) points.push_back({seconds(at - report.began), value});
      if (!points.empty()) gauges.push_back({{"name", gauge.name}, {"rank", rank}, {"points", points}});
    }
  }
  return gauges;
}

Json profile_over_time_json(const JobReport& report) {
  constexpr std::size_t kFunctionsShown = 20;
  std::size_t intervals = 0;
  for (const ProfileEntry& entry : report.profile) intervals = std::max(intervals, entry.own_by_interval.size());
  if (intervals == 0) return {};
  Json functions = Json::array();
  for (const ProfileEntry& entry : report.profile) {
    if (entry.own_by_interval.empty() || functions.size() == kFunctionsShown) continue;
    std::vector<double> times(intervals);
    std::ranges::transform(entry.own_by_interval, times.begin(), seconds);
    functions.push_back({{"function", entry.function}, {"seconds", times}});
  }
  return {{"start_seconds", seconds(report.profile_axis.start - report.began)},
          {"interval_seconds", seconds(report.profile_axis.interval)},
          {"functions", functions}};
}

}  // namespace waitline
