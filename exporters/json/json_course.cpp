// The parts of the JSON report that tell a run's course.
#include "exporters/json/json_overview.hpp"
#include "exporters/text/course_text.hpp"

namespace waitline {
namespace {

template <class Number>
Json unless_zero(Number value) {
  return value != 0 ? Json(value) : Json();
}

}  // namespace

Json steps_json(const JobReport& report) {
  const Steps& steps = report.course.steps;
  if (steps.marks.empty()) return {};
  Json paces = Json::array();
  for (const Steps::Mark* last = steps.marks.data(); const Steps::Mark& mark : std::span(steps.marks).subspan(1)) {
    paces.push_back(
        {seconds(mark.at - report.began), seconds(mark.at - last->at) / static_cast<double>(mark.count - last->count)});
    last = &mark;
  }
  const std::optional<Duration> to_go = report.state == JobState::kRunning ? steps.time_to_go() : std::nullopt;
  return {{"count", steps.count()},
          {"first_seconds", steps.first_pace()},
          {"latest_seconds", steps.latest_pace()},
          {"planned", unless_zero(steps.planned)},
          {"ends_at_seconds", to_go ? Json(seconds(steps.marks.back().at + *to_go - report.began)) : Json()},
          {"over_time", paces},
          {"summary", steps_text(report)}};
}

Json memory_json(const JobReport& report) {
  const NodeMemory& memory = report.course.memory;
  Json points = Json::array();
  for (const auto& [at, value] : report.memory.points) points.push_back({seconds(at - report.began), value});
  return {{"peak_bytes", unless_zero(memory.peak)},
          {"limit_bytes", unless_zero(memory.limit)},
          {"limit_source", memory.limit_source},
          {"over_time", points},
          {"summary", memory_text(report)}};
}

Json files_json(const JobReport& report) {
  Json files = Json::array();
  for (const FileUse& file : report.course.files) {
    files.push_back(
        {{"path", file.path},
         {"seconds", seconds(file.time)},
         {"calls", unless_zero(file.calls)},
         {"bytes", unless_zero(file.bytes)},
         {"where", {{"function", file.place.function}, {"file", file.place.file}, {"line", file.place.line}}}});
  }
  return files;
}

Json allocation_json(const JobReport& report) {
  const Allocation& granted = report.course.allocation;
  const std::string summary = allocation_text(report);
  if (summary.empty()) return {};
  return {{"cores", unless_zero(granted.cores)},
          {"peak_cores", unless_zero(report.course.peak_cores)},
          {"memory_bytes", unless_zero(granted.memory)},
          {"time_limit_seconds", unless_zero(seconds(granted.time_limit()))},
          {"summary", summary},
          {"fitting", fitting_options(report)}};
}

Json earlier_run_json(const JobReport& report) {
  const std::optional<EarlierRun>& run = report.earlier;
  if (!run) return {};
  return {{"id", run->id},
          {"started_at", run->started_at},
          {"elapsed_seconds", seconds(run->elapsed)},
          {"efficiency", run->efficiency ? Json(*run->efficiency) : Json()},
          {"summary", earlier_run_text(report)}};
}

}  // namespace waitline
