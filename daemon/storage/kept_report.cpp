#include "daemon/storage/kept_report.hpp"

#include <fstream>

#include "daemon/storage/report_output.hpp"
#include "exporters/diff/digest.hpp"

namespace waitline {
namespace {

/// To read a larger report would delay the job's start noticeably.
constexpr std::uintmax_t kLargestEarlierReport = 4U << 20U;

bool may_replace(const std::string& name, const OutputOptions& options) {
  return !name.empty() && name != "-" && !options.no_clobber && is_replaceable(name);
}

}  // namespace

std::uint64_t hash_of_command(const std::vector<std::string>& command) {
  std::uint64_t hash = 1;
  for (const std::string& word : command) hash = combine(hash, word);
  return hash;
}

bool keeps_report(const OutputOptions& options) {
  return may_replace(options.json_file, options) || may_replace(options.html_file, options);
}

void keep_report(std::vector<JobReport> reports, const Settings& options) {
  OutputOptions files = options.output;
  if (!may_replace(files.json_file, files)) files.json_file.clear();
  if (!may_replace(files.html_file, files)) files.html_file.clear();
  for (JobReport& report : reports) report.command = hash_of_command(options.command);
  write_first(std::move(reports), files);
}

KeptRun earlier_run_of(const Settings& options) {
  const std::string& name = options.output.json_file;
  std::error_code absent;
  if (name == "-" || !std::filesystem::is_regular_file(name, absent) ||
      std::filesystem::file_size(name, absent) > kLargestEarlierReport)
    return {};
  try {
    std::ifstream file(name);
    Digest earlier = Digest::read(file);
    if (earlier.command_hash != std::to_string(hash_of_command(options.command))) return {};
    const bool has_finished = earlier.state == "finished";
    KeptRun kept{
        static_cast<std::uint64_t>(std::clamp(earlier.course[has_finished ? "steps" : "planned_steps"], 0.0, 1e15)),
        earlier.program, earlier.ranks};
    if (!has_finished || !earlier.started_at) return kept;
    kept.finished = {earlier.id, *earlier.started_at, from_seconds(std::clamp(earlier.length, 0.0, 9e9))};
    if (earlier.efficiencies.contains("overall")) kept.finished->efficiency = earlier.efficiencies.at("overall");
    return kept;
  } catch (const std::invalid_argument&) {
    return {};  // it is no report, and will be replaced
  }
}

}  // namespace waitline
