// `waitline report --brief`: a few lines for the end of a Slurm job's output, or for its mail.
#include <fmt/core.h>

#include <thread>

#include "core/text.hpp"
#include "daemon/api/index_routes.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/commands/source_of_jobs.hpp"
#include "daemon/index/waste_text.hpp"
#include "daemon/storage/report_output.hpp"
#include "exporters/http/query.hpp"
#include "exporters/text/text_layout.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

/// A step that has just ended is closed within this time. The job holds its nodes meanwhile.
constexpr Duration kPatienceForEnd = 3s;
constexpr Duration kBetweenLooks = 200ms;

/// The costliest first.
Json ended_steps_of(const ReportOptions& options) {
  const std::string path = std::string(kWastePath) + query_of({{"slurm", options.job}});
  for (const NodeTime deadline = node_now() + kPatienceForEnd;; std::this_thread::sleep_for(kBetweenLooks)) {
    Json steps = Json::parse(ask_about_jobs(options.source, path));
    const auto runs = [](const Json& row) { return row.at("job").at("state") == "running"; };
    if (std::ranges::none_of(steps.at("rows"), runs) || node_now() > deadline) return steps;
  }
}

std::string lines_of_step(const Json& report) {
  std::string text;
  const auto add = [&](const char* place) {
    const Json::json_pointer pointer(place);
    const std::string sentence = report.contains(pointer) ? report.at(pointer).get<std::string>() : "";
    if (!sentence.empty()) text += wrap("  ", printable(sentence));
  };
  if (report.at("findings").empty()) add("/verdict/text");
  for (const char* place :
       {"/findings/0/summary", "/findings/0/advice", "/findings/0/saving_summary", "/earlier_run/summary"})
    add(place);
  return text;
}

}  // namespace

int show_brief_report(const ReportOptions& options) {
  const Json steps = ended_steps_of(options);
  const Json& rows = steps.at("rows");
  if (rows.empty()) throw std::runtime_error("there is no report of Slurm's job " + printable(options.job));
  // What has ended the job matters more than what has slowed it.
  const auto died = std::ranges::find_if(rows, [](const Json& row) {
    return row.at("job").at("reason") == "killed" || row.at("job").at("reason") == "crashed";
  });
  const Json& step = (died != rows.end() ? *died : rows.front()).at("job");
  const double lost = steps.at("total").at("lost_core_seconds");
  std::string text = wrap("Waitline: ", fmt::format("job {} held {}{}.", printable(options.job),
                                                    format_core_time(steps.at("total").at("core_seconds")),
                                                    lost > 0 ? ", and lost " + format_core_time(lost) : ""));
  text += wrap(
      "  ",
      fmt::format(
          "{} {} ({}) ran on {} for {}{}.", rows.size() > 1 ? "Of its " + counted(rows.size(), "step") + "," : "Step",
          printable(step.at("id").get<std::string>()), printable(step.at("program").get<std::string>()),
          counted(step.at("cores"), "core"), format_seconds(step.at("elapsed_seconds")),
          step.at("efficiency").is_null() ? "" : ", with an efficiency of " + format_percent(step.at("efficiency"))));
  if (step.at("report").is_string())
    text += lines_of_step(
        Json::parse(ask_about_jobs(options.source, "/api/v1/views/" + step.at("report").get<std::string>())));
  write_file("-", text + "  For the whole report: waitline report " + printable(options.job) + "\n");
  return 0;
}

}  // namespace waitline
