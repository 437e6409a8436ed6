#include "daemon/report_output.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "core/text.hpp"
#include "exporters/finding_text.hpp"
#include "exporters/json.hpp"
#include "exporters/page.hpp"
#include "exporters/text_report.hpp"
#include "wire/whole_file.hpp"

namespace waitline {
namespace {

namespace fs = std::filesystem;

bool folder_is_writable(const fs::path& file) {
  return access(file.has_parent_path() ? file.parent_path().c_str() : ".", W_OK | X_OK) == 0;
}

/// Links, devices and pipes are written through, not replaced.
bool is_replaceable(const fs::path& file) {
  std::error_code ignored;
  const fs::file_type type = fs::symlink_status(file, ignored).type();
  return (type == fs::file_type::not_found || type == fs::file_type::regular) && folder_is_writable(file);
}

std::string numbered(const std::string& name, std::size_t index) {
  if (index == 0 || name == "-" || !is_replaceable(name)) return name;
  return fs::path(name).replace_extension().string() + "-" + std::to_string(index + 1) +
         fs::path(name).extension().string();
}

void check_file(const std::string& name) {
  std::error_code ignored;
  if (name.empty() || name == "-") return;
  if (fs::is_directory(name, ignored)) fail_on_file("write", name, EISDIR);
  if (fs::exists(name, ignored) ? access(name.c_str(), W_OK) != 0 : !folder_is_writable(name))
    fail_on_file("write", name, errno);
}

void write_file(const std::string& name, const std::string& contents) {
  if (name == "-") {
    if (std::fputs(contents.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
      fail_on_file("write", "standard output", errno);
  } else if (is_replaceable(name)) {
    replace_file(name, contents, Flush::kLater);
  } else if (!(std::ofstream(name, std::ios::binary) << contents << std::flush)) {
    fail_on_file("write", name, errno);
  }
}

}  // namespace

std::vector<JobReport> all_reports(const ReportSource& source) {
  std::vector<JobReport> reports;
  for (const std::string& id : source.job_ids()) {
    if (auto report = source.report(id)) reports.push_back(std::move(*report));
  }
  return reports;
}

void check_output(const OutputOptions& options) {
  check_file(options.json_file);
  check_file(options.html_file);
}

void show_news(const OutputOptions& options, const News& news) {
  const bool is_deadlock = news.finding.reason == Reason::kDeadlock && news.finding.active;
  if (!options.quiet || is_deadlock || news.is_failure) spdlog::warn("{}", describe(news));
}

void write_output(const OutputOptions& options, std::vector<JobReport> reports, std::FILE* text_stream) {
  if (options.json_file == "-" || options.html_file == "-") text_stream = stderr;
  for (const JobReport& report : reports) {
    const std::string gap = text_stream == stderr ? "\n" : "";
    if (!options.quiet) std::fputs((gap + text_report(report)).c_str(), text_stream);
    for (const std::string& note : options.quiet ? report.notes : std::vector<std::string>{}) {
      std::fputs(("waitline: " + note + "\n").c_str(), stderr);
    }
  }
  std::ranges::stable_sort(reports, std::greater{},
                           [](const JobReport& report) { return seconds(report.elapsed) * report.job.ranks; });
  for (const auto& [file, format] :
       {std::pair(options.json_file, &report_json), std::pair(options.html_file, &saved_page)}) {
    for (std::size_t index = 0; !file.empty() && index < reports.size(); ++index) {
      const std::string name = numbered(file, index);
      write_file(name, format(reports[index]));
      if (reports.size() > 1 && !options.quiet)
        fmt::print(stderr, "waitline: job {} is in {}\n", reports[index].job.id, printable(name));
    }
  }
}

}  // namespace waitline
