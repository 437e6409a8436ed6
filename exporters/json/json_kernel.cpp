// A kernel's part of the JSON report.
#include <span>

#include "exporters/json/json_overview.hpp"

namespace waitline {
namespace {

Json place_of(const PythonPlace& place) {
  return {{"function", place.function},
          {"cell", place.cell > 0 ? Json(place.cell) : Json()},
          {"file", place.cell > 0 ? Json() : Json(place.file)},
          {"line", place.line}};
}

Json spots_of(const std::vector<HotSpot>& spots) {
  Json list = Json::array();
  for (const HotSpot& spot : spots) list.emplace_back(place_of(spot.place))["seconds"] = seconds(spot.time);
  return list;
}

}  // namespace

Json cells_json(const KernelReport& kernel, std::size_t most) {
  Json cells = Json::array();
  for (const Cell& cell : std::span(kernel.cells).last(std::min(most, kernel.cells.size()))) {
    Json regions = Json::array();
    for (const HotSpot& region : cell.regions)
      regions.push_back({{"name", region.place.function}, {"seconds", seconds(region.time)}});
    cells.push_back({{"number", cell.number},
                     {"execution_count", cell.execution_count},
                     {"state", name_of(cell.state)},
                     {"source", cell.source},
                     {"began_seconds", seconds(cell.began)},
                     {"seconds", seconds(cell.time)},
                     {"cpu_seconds", seconds(cell.usage.cpu)},
                     {"peak_memory_bytes", cell.peak_memory},
                     {"read_bytes", cell.usage.read},
                     {"written_bytes", cell.usage.written},
                     {"hot", spots_of(cell.hot)},
                     {"hot_lines", spots_of(cell.hot_lines)},
                     {"hot_in_workers", spots_of(cell.hot_in_workers)},
                     {"memory_line", cell.memory_taken > 0 ? place_of(cell.memory_line) : Json()},
                     {"memory_line_bytes", cell.memory_taken},
                     {"regions", regions},
                     {"jobs", cell.job_ids}});
  }
  return cells;
}

Json kernel_json(const KernelReport& kernel, const JobReport& report) {
  const KernelState& state = kernel.state;
  Json stack = Json::array();
  for (const PythonPlace& place : state.stack) stack.push_back(place_of(place));
  Json readings = Json::array();
  const bool knows_gpu_use =
      report.gauge(GaugeKind::kGpuMemory).points.empty() || !report.gauge(GaugeKind::kGpuUse).points.empty();
  const auto bytes = [](double value) { return static_cast<std::uint64_t>(value); };
  for (const auto& [at, cores] : report.gauge(GaugeKind::kCores).points) {
    readings.push_back({{"seconds", seconds(at - report.began)},
                        {"cores", cores},
                        {"memory_bytes", bytes(report.gauge(GaugeKind::kMemory).value_at(at))},
                        {"io_bytes_per_second", report.gauge(GaugeKind::kIoRate).value_at(at)},
                        {"gpu_use", knows_gpu_use ? Json(report.gauge(GaugeKind::kGpuUse).value_at(at)) : Json()},
                        {"gpu_memory_bytes", bytes(report.gauge(GaugeKind::kGpuMemory).value_at(at))}});
  }
  const char* activity = state.fate != KernelFate::kAlive                               ? "ended"
                         : kernel.running_cell() == nullptr                             ? "idle"
                         : report.gauge(GaugeKind::kAsleep).latest() > kAsleepInReading ? "waiting"
                                                                                        : "computing";
  return {{"fate", name_of(state.fate)},
          {"activity", activity},
          {"stack", stack},
          {"region", state.region},
          {"workers", state.workers},
          {"cores_available", report.gauge(GaugeKind::kCoreLimit).latest()},
          {"memory_limit_bytes", bytes(report.gauge(GaugeKind::kMemoryLimit).latest())},
          {"memory_limit_source", state.memory_limit_source},
          {"gpu_memory_total_bytes", bytes(report.gauge(GaugeKind::kGpuMemoryLimit).latest())},
          {"readings", readings}};
}

}  // namespace waitline
