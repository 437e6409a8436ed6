// `waitline report`, `waitline diff` and `waitline record`.
#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "core/text.hpp"
#include "daemon/api/ask.hpp"
#include "daemon/api/report_routes.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/storage/report_output.hpp"
#include "exporters/diff/comparison.hpp"
#include "exporters/view/page.hpp"
#include "os/whole_file.hpp"

namespace waitline {
namespace {

std::string ask_folder(const std::string& folder, const std::string& path) {
  if (access((folder + "/.").c_str(), R_OK) != 0) fail_on_file("read", folder, errno);
  return body_of(respond_with_report({}, ReportStore(folder).entries_of(""), path));
}

std::string fetch_report(const ReportOptions& options) {
  const std::string path = std::string(options.as_json ? kJsonReportsPath : kReportsPath) + "/" + options.job;
  const bool reads_folder = !options.state_folder.empty() && !options.ask.server;
  return reads_folder ? ask_folder(options.state_folder, path) : ask(options.ask, "GET", path);
}

Digest digest_named(const std::string& name, ReportOptions source) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const bool looks_like_file =
      name.empty() || name.find('/') != std::string::npos || name.ends_with(".json") || name.ends_with(".html");
  try {
    if (looks_like_file || fs::is_regular_file(name, ignored)) {
      if (fs::is_directory(name, ignored))
        throw std::invalid_argument("it is a folder; 'waitline replay --json' makes a report of an archive");
      std::ifstream file(name, std::ios::binary);
      if (!file) fail_on_file("read", name, errno);
      return Digest::read(file);
    }
    source.job = name;
    source.as_json = true;
    return Digest::read(fetch_report(source));
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error("cannot compare " + printable(name) + ": " + error.what());
  } catch (const std::runtime_error& error) {
    if (looks_like_file) throw;
    throw std::runtime_error(printable(name) + " is no file, and as a job's id: " + error.what());
  }
}

}  // namespace

int compare_reports(const DiffOptions& options) {
  for (const auto& [option, file] : {std::pair("--json", options.json_file), {"--html", options.html_file}}) {
    if (are_one_file(file, options.before) || are_one_file(file, options.after))
      throw std::runtime_error(
          fmt::format("{} names one of the two reports; give the comparison a file of its own", option));
  }
  check_output({options.json_file, options.html_file});
  const Digest before = digest_named(options.before, options.source);
  const Digest after = digest_named(options.after, options.source);
  const Comparison comparison(before, after);
  if (options.json_file != "-" && options.html_file != "-") write_file("-", comparison_text(comparison));
  if (!options.json_file.empty()) write_file(options.json_file, comparison_json(comparison));
  if (!options.html_file.empty()) write_file(options.html_file, saved_page(comparison_view(comparison)));
  return 0;
}

int show_report(const ReportOptions& options) {
  if (options.job.ends_with(".json") || options.job.ends_with(".html"))
    throw std::runtime_error(
        "'waitline report' takes a job's id, not a file; a report saved with --html opens in a browser");
  std::istringstream answer(fetch_report(options));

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
