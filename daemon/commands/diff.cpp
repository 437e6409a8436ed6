// `waitline diff`.
#include <fmt/core.h>

#include <fstream>

#include "core/text.hpp"
#include "daemon/api/report_routes.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/commands/source_of_jobs.hpp"
#include "daemon/storage/report_output.hpp"
#include "exporters/diff/comparison.hpp"
#include "exporters/diff/run_series.hpp"
#include "exporters/view/page.hpp"
#include "os/whole_file.hpp"

namespace waitline {
namespace {

/// It is told from a failure to compare, which is 1.
constexpr int kHasRegressed = 3;

Digest digest_named(const std::string& name, const JobSource& source) {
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
    return Digest::read(ask_about_jobs(source, std::string(kJsonReportsPath) + "/" + name));
  } catch (const std::invalid_argument& error) {
    throw std::runtime_error("cannot compare " + printable(name) + ": " + error.what());
  } catch (const std::runtime_error& error) {
    if (looks_like_file) throw;
    throw std::runtime_error(printable(name) + " is no file, and as a job's id: " + error.what());
  }
}

void write_comparison(const std::vector<Digest>& runs, const DiffOptions& options) {
  const RunSeries series(runs, options.is_weak ? RunSeries::kWeak : RunSeries::kStrong);
  const bool prints = options.json_file != "-" && options.html_file != "-";
  if (runs.size() > 2) {
    if (prints) write_file("-", series_text(series));
    if (!options.json_file.empty()) write_file(options.json_file, series_json(series));
    return;
  }
  const Comparison comparison(runs.front(), runs.back());
  if (prints) write_file("-", comparison_text(comparison) + (series.scales() ? "\n" + scaling_text(series) : ""));
  if (!options.json_file.empty()) write_file(options.json_file, comparison_json(comparison));
  if (!options.html_file.empty()) write_file(options.html_file, saved_page(comparison_view(comparison)));
}

}  // namespace

int compare_reports(const DiffOptions& options) {
  if (options.runs.size() > 2 && !options.html_file.empty()) throw std::runtime_error("--html shows only two runs");
  for (const auto& [option, file] : {std::pair("--json", options.json_file), {"--html", options.html_file}}) {
    for (const std::string& run : options.runs) {
      if (are_one_file(file, run))
        throw std::runtime_error(
            fmt::format("{} names one of the reports; give the comparison a file of its own", option));
    }
  }
  check_output({options.json_file, options.html_file});
  std::vector<Digest> runs;
  for (const std::string& name : options.runs) runs.push_back(digest_named(name, options.source));
  const std::string regression = options.fail_above ? find_regression(runs, *options.fail_above) : "";
  write_comparison(runs, options);
  if (regression.empty()) return 0;
  fmt::print(stderr, "waitline: {}\n", regression);
  return kHasRegressed;
}

}  // namespace waitline
