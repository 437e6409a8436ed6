#include "daemon/storage/report_output.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <span>

#include "core/text.hpp"
#include "daemon/storage/sources.hpp"
#include "daemon/storage/trace_parts.hpp"
#include "exporters/json/json.hpp"
#include "exporters/text/finding_text.hpp"
#include "exporters/text/note_text.hpp"
#include "exporters/text/text_report.hpp"
#include "exporters/view/page.hpp"
#include "os/whole_file.hpp"

namespace waitline {
namespace {

namespace fs = std::filesystem;

bool folder_is_writable(const fs::path& file) {
  return access(file.has_parent_path() ? file.parent_path().c_str() : ".", W_OK | X_OK) == 0;
}

void write_json(const JobReport& report, const std::string& name, const OutputOptions& /*options*/) {
  write_file(name, report_json(report));
}

void write_page(const JobReport& report, const std::string& name, const OutputOptions& /*options*/) {
  write_file(name, saved_page(R"({"report":)" + view_json(report) + R"(,"sources":)" +
                              sources_json(Digest::of(report), geteuid()) + "}"));
}

void write_perfetto(const JobReport& report, const std::string& name, const OutputOptions& options) {
  write_trace(options.trace_parts, report, name);
}

struct Format {
  void (*write)(const JobReport&, const std::string& name, const OutputOptions&);
  std::string_view mark;  // near its start
};
constexpr Format kJson{&write_json, R"({"schema":1,"job":{"id":)"};
constexpr Format kPage{&write_page, "<title>Waitline</title>"};
constexpr Format kTrace{&write_perfetto, perfetto::kMark};

bool is_free_or_ours(const fs::path& file, const Format& format) {
  std::error_code ignored;
  const fs::file_type type = fs::symlink_status(file, ignored).type();
  if (type != fs::file_type::regular) return type == fs::file_type::not_found || type == fs::file_type::none;
  std::string start(512, '\0');
  std::ifstream(file).read(start.data(), static_cast<std::streamsize>(start.size()));
  return start.find(format.mark) != std::string::npos;
}

/// The given name, and then the same with numbers. A name of Waitline's own making never replaces the user's file.
class Names {
 public:
  Names(const std::string& given, const Format& format, bool spares_given)
      : given_(given), format_(format), spares_given_(spares_given) {}

  std::string next() {
    if (!spares_given_ && (given_ == "-" || !is_replaceable(given_))) return given_;
    for (;;) {
      const std::string name = ++number_ == 1 ? given_.string()
                                              : fmt::format("{}-{}{}", fs::path(given_).replace_extension().string(),
                                                            number_, given_.extension().string());
      if ((number_ == 1 && !spares_given_) || is_free_or_ours(name, format_)) return name;
    }
  }

 private:
  fs::path given_;
  const Format& format_;
  bool spares_given_;
  std::size_t number_ = 0;
};

/// Through links too whose target is yet to be made.
fs::path destination_of(fs::path file) {
  std::error_code ignored;
  for (int links = 0; links < 40 && fs::is_symlink(file, ignored); ++links)
    file = file.parent_path() / fs::read_symlink(file, ignored);
  return fs::weakly_canonical(fs::absolute(file) / ".", ignored);
}

void sort_by_weight(std::vector<JobReport>& reports) {
  std::ranges::stable_sort(reports, std::greater{}, [](const JobReport& report) {
    const bool is_parallel = !report.job.is_single();
    return std::tuple(is_parallel, !is_parallel && !report.findings.empty(),
                      seconds(report.elapsed) * report.job.ranks);
  });
}

void check_file(const std::string& name) {
  std::error_code ignored;
  if (name.empty() || name == "-") return;
  if (fs::is_directory(name, ignored)) fail_on_file("write", name, EISDIR);
  if (fs::exists(name, ignored) ? access(name.c_str(), W_OK) != 0 : !folder_is_writable(name))
    fail_on_file("write", name, errno);
}

}  // namespace

bool is_replaceable(const fs::path& file) {
  std::error_code ignored;
  const fs::file_type type = fs::symlink_status(file, ignored).type();
  return (type == fs::file_type::not_found || type == fs::file_type::regular) && folder_is_writable(file);
}

bool are_one_file(const std::string& one, const std::string& other) {
  if (one.empty() || other.empty() || one == "-" || other == "-") return one == "-" && other == "-";
  std::error_code ignored;
  if (fs::is_character_file(one, ignored)) return false;
  const fs::path destination = destination_of(one);
  return fs::equivalent(one, other, ignored) || (!destination.empty() && destination == destination_of(other));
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

void check_output(const OutputOptions& options, const ArchiveOptions& archives) {
  const std::array<std::pair<const char*, std::string>, 5> paths{{{"--json", options.json_file},
                                                                  {"--html", options.html_file},
                                                                  {"--perfetto", options.perfetto_file},
                                                                  {"--otf2", archives.folder},
                                                                  {"--recorder", archives.recorder_folder}}};
  // The two folders may be one, since each archive gets a name of its own.
  for (std::size_t file = 0; file < 3; ++file) {
    const auto& [option, path] = paths.at(file);
    for (const auto& [other_option, other] : std::span(paths).subspan(file + 1)) {
      if (are_one_file(path, other))
        throw std::invalid_argument(
            fmt::format("{} and {} both name {}; give each its own", option, other_option, printable(path)));
    }
    if (std::error_code ignored; !options.no_clobber || !fs::exists(path, ignored)) check_file(path);
  }
}

void write_first(std::vector<JobReport> reports, const OutputOptions& options) {
  sort_by_weight(reports);
  if (!reports.empty() && !options.json_file.empty()) write_json(reports.front(), options.json_file, options);
  if (!reports.empty() && !options.html_file.empty()) write_page(reports.front(), options.html_file, options);
}

void Output::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    has_failed_ = true;
    spdlog::error("{}", error.what());
  }
}

void Output::show(const News& news) {
  const bool is_deadlock = news.finding.reason == Reason::kDeadlock && news.finding.active;
  has_failed_ = has_failed_ || news.is_failure;
  if (!options_.quiet || is_deadlock || news.is_failure) spdlog::warn("{}", describe(news));
}

void Output::write(std::vector<JobReport> reports, std::FILE* text_stream) {
  const bool on_stdout =
      text_stream == stdout && options_.json_file != "-" && options_.html_file != "-" && options_.perfetto_file != "-";
  for (const JobReport& report : reports) {
    if (options_.quiet) {
      for (const Note& note : report.notes) spdlog::warn("{}", describe(note));
    } else if (on_stdout) {
      attempt([&] { write_file("-", text_report(report)); });
    } else {
      std::fputs(("\n" + text_report(report)).c_str(), stderr);
    }
  }
  sort_by_weight(reports);
  const auto write_all_as = [&](const std::string& file, const Format& format) {
    Names names(file, format, options_.no_clobber && file != "-");
    for (const JobReport& report : file.empty() ? std::span<JobReport>() : reports) {
      attempt([&] {
        const std::string name = names.next();
        format.write(report, name, options_);
        if (name != file || (reports.size() > 1 && !options_.quiet))
          spdlog::warn("job {} is in {}", report.job.id, printable(name));
      });
    }
  };
  write_all_as(options_.json_file, kJson);
  write_all_as(options_.html_file, kPage);
  write_all_as(options_.perfetto_file, kTrace);
}

}  // namespace waitline
