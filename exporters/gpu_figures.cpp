#include "exporters/gpu_figures.hpp"

#include <utility>

#include "core/rank_status.hpp"

namespace waitline {
namespace {

/// A point stands for the time since the one before.
std::optional<double> mean_of(const Series& series) {
  if (series.points.size() < 2) return std::nullopt;
  double sum = 0;
  for (const Series::Point* last = series.points.data();
       const Series::Point& point : std::span(series.points).subspan(1))
    sum += point.value * seconds(point.at - std::exchange(last, &point)->at);
  return sum / seconds(series.points.back().at - series.points.front().at);
}

}  // namespace

std::vector<CallPlace> gpu_wait_places(const JobReport& report) {
  constexpr std::size_t kMostPlaces = 5;
  const TimeSum all = gpu_waiting(report.totals);
  if (all == 0ns) return {};
  std::vector<CallPlace> places = call_places(report);
  const auto waiting = [](const CallPlace& place) { return gpu_waiting(place.totals.metrics); };
  std::erase_if(places, [&](const CallPlace& place) { return waiting(place) <= all / 100; });
  std::ranges::stable_sort(places, std::greater{}, waiting);
  places.resize(std::min(places.size(), kMostPlaces));
  return places;
}

std::vector<RankOnGpu> ranks_on_gpus(const JobReport& report) {
  std::vector<RankOnGpu> ranks;
  for (const auto& [rank, gauges] : report.gauges) {
    const std::vector<Series::Point>& memory = gauges[GaugeKind::kGpuMemory].points;
    if (!memory.empty())
      ranks.push_back(
          {rank, mean_of(gauges[GaugeKind::kGpuUse]), std::ranges::max(memory, {}, &Series::Point::value).value});
  }
  std::ranges::stable_sort(ranks, {}, [](const RankOnGpu& one) { return one.mean_use.value_or(2); });
  return ranks;
}

Series mean_over_ranks(const JobReport& report, GaugeKind what) {
  Series mean;
  for (const auto& [rank, gauges] : report.gauges) {
    if (gauges[what].points.size() > mean.points.size()) mean = gauges[what];
  }
  for (Series::Point& point : mean.points) {
    double sum = 0;
    double count = 0;
    for (const auto& [rank, gauges] : report.gauges) {
      const std::vector<Series::Point>& own = gauges[what].points;
      if (own.empty() || own.front().at > point.at || own.back().at + kStaleStatus < point.at) continue;
      sum += gauges[what].value_at(point.at);
      ++count;
    }
    point.value = sum / count;
  }
  return mean;
}

}  // namespace waitline
