// Writes final reports where the user asked for them.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>

#include "core/report.hpp"
#include "daemon/settings.hpp"

namespace waitline {

/// Throws if a file could not be written later, or two outputs have one path. It changes no file.
void check_output(const OutputOptions& options, const ArchiveOptions& archives = {});

/// Links, devices and pipes are written through, not replaced.
bool is_replaceable(const std::filesystem::path& file);
/// Whether two names that the user gave lead to the same file.
bool are_one_file(const std::string& one, const std::string& other);
/// To a name that the user gave; "-" is standard output.
void write_file(const std::string& name, const std::string& contents);

/// Writes the JSON and the page of the job that Output::write() would put in the named files, and says nothing.
void write_first(std::vector<JobReport> reports, const OutputOptions& options);

/// Shows what happens, writes the reports, and knows whether any output has failed.
class Output {
 public:
  explicit Output(const OutputOptions& options) : options_(options) {}

  /// With --quiet, only a deadlock or a failure.
  void show(const News& news);

  /// The job with the most rank time goes to the named file, and any others beside it.
  void write(std::vector<JobReport> reports, std::FILE* text_stream);

  /// Whatever `work` throws is said, and costs only that work.
  void attempt(const std::function<void()>& work);

  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  const OutputOptions& options_;
  bool has_failed_ = false;
};

}  // namespace waitline
