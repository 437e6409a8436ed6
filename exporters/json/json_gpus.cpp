// The part of the JSON report that tells a job's GPUs.
#include "exporters/gpu_figures.hpp"
#include "exporters/json/json_overview.hpp"
#include "exporters/text/gpu_text.hpp"

namespace waitline {
namespace {

/// The field "gauges" has all ranks.
constexpr std::size_t kRanksListed = 64;

Json unless_unknown(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json over_time(const JobReport& report, GaugeKind what) {
  Json points = Json::array();
  for (const auto& [at, value] : mean_over_ranks(report, what).points)
    points.push_back({seconds(at - report.began), value});
  return points;
}

}  // namespace

Json gpus_json(const JobReport& report) {
  const Gpus& gpus = report.course.gpus;
  if (gpus.held() == 0) return {};
  Json ranks = Json::array();
  for (const auto& [rank, use, memory] : ranks_on_gpus(report)) {
    if (ranks.size() < kRanksListed)
      ranks.push_back({{"rank", rank}, {"mean_use", unless_unknown(use)}, {"peak_memory_bytes", memory}});
  }
  return {{"held", gpus.held()},
          {"used", gpus.used},
          {"held_seconds", gpus.held_seconds},
          {"idle_seconds", gpus.idle_seconds},
          {"mean_use", unless_unknown(gpus.mean_use())},
          {"peak_memory_bytes", gpus.peak_memory},
          {"memory_limit_bytes", gpus.memory_limit},
          {"idlest_ranks", ranks},
          {"use_over_time", over_time(report, GaugeKind::kGpuUse)},
          {"memory_over_time", over_time(report, GaugeKind::kGpuMemory)},
          {"summary", gpus_text(report)}};
}

Json gpu_waits_json(const JobReport& report) {
  Json waits = Json::array();
  for (const auto& [call, place, totals] : gpu_wait_places(report)) {
    waits.push_back({{"call", call},
                     {"function", place.function},
                     {"file", place.file},
                     {"line", place.line},
                     {"seconds", seconds(gpu_waiting(totals.metrics))}});
  }
  return waits;
}

}  // namespace waitline
