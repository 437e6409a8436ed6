#include "agg/series/job_gauges.hpp"

namespace waitline {
namespace {

/// Half of them stay exact, and detectors look at the last few seconds.
constexpr std::size_t kFewestPoints = 32;
/// For each gauge, over all ranks.
constexpr std::size_t kPointsPerJob = 1U << 16U;

/// Leaves at most half as many points in the older half. Their intervals are a power of two long and begin at
/// multiples of that, so those of a later round take in whole earlier ones.
void summarise_older_half(std::vector<Series::Point>& points, GaugeInfo::Summary summary) {
  const std::span<const Series::Point> older = std::span(points).first(points.size() / 2);
  int level = 0;
  const auto interval_of = [&](const Series::Point& point) { return point.at.time_since_epoch().count() >> level; };
  while (interval_of(older.back()) - interval_of(older.front()) >= std::ssize(older) / 2 - 1) ++level;

  // The first point stays, as the start of the time that the second stands for.
  std::vector<Series::Point> kept{older.front()};
  for (const Series::Point& point : older.subspan(1)) {
    Series::Point& last = kept.back();
    if (kept.size() == 1 || interval_of(point) != interval_of(last)) {
      kept.push_back(point);
      continue;
    }
    const double weight = ratio(point.at - last.at, point.at - kept[kept.size() - 2].at);
    last = {point.at, summary == GaugeInfo::kPeak ? std::max(last.value, point.value)
                                                  : last.value + weight * (point.value - last.value)};
  }
  kept.insert(kept.end(), points.begin() + std::ssize(older), points.end());
  points = std::move(kept);
}

}  // namespace

void add_reading(Series& series, Series::Point reading, GaugeInfo::Summary summary, std::size_t most) {
  if (!series.points.empty() && reading.at <= series.points.back().at) return;
  if (series.points.size() >= most) summarise_older_half(series.points, summary);
  series.points.push_back(reading);
}

void JobGauges::add(const Observation& observation) {
  const std::size_t most = std::clamp(kPointsPerJob / std::max(ranks_, 1U), kFewestPoints, kMostPoints);
  for (const auto& [what, value] : observation.gauges)
    add_reading(by_rank_[observation.rank].series.at(raw(what)), {observation.observed, value}, info(what).summary,
                most);
}

}  // namespace waitline
