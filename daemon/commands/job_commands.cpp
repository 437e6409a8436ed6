// `waitline report` and `waitline record`.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "core/text.hpp"
#include "daemon/api/ask.hpp"
#include "daemon/api/report_routes.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/commands/source_of_jobs.hpp"

namespace waitline {

int show_report(const ReportOptions& options) {
  if (options.job.ends_with(".json") || options.job.ends_with(".html"))
    throw std::runtime_error(
        "'waitline report' takes a job's id, not a file; a report saved with --html opens in a browser");
  if (options.is_brief) return show_brief_report(options);
  std::istringstream answer(ask_about_jobs(
      options.source, std::string(options.as_json ? kJsonReportsPath : kReportsPath) + "/" + options.job));
  for (std::string line; std::getline(answer, line);) fmt::print("{}\n", printable(line, SIZE_MAX));
  return 0;
}

int request_recording(const AskOptions& options, const std::string& job) {
  const auto answer = nlohmann::json::parse(ask(options, "POST", std::string(kJobPrefix) + job + "/recordings"));
  fmt::print("The recorder writes the last seconds of job {} to {}-{}, in its folder.\n", printable(job),
             file_name_for(job), answer.at("recording").get<int>());
  return 0;
}

}  // namespace waitline
