// The reports of jobs that have ended, as USER/ID~ARRAY_TASK~KEY.json and .txt.
#pragma once

#include <filesystem>
#include <mutex>

#include "core/report.hpp"
#include "daemon/options.hpp"

namespace waitline {

/// Any thread may call it.
class ReportStore {
 public:
  struct Entry {
    std::string user;
    std::string id;
    std::string array_task;
    std::chrono::system_clock::time_point ended;
    std::filesystem::path stem;

    [[nodiscard]] std::filesystem::path file(const char* extension) const { return stem.string() + extension; }
  };

  /// It only reads the folder, which need not exist.
  explicit ReportStore(const std::filesystem::path& state_folder);

  /// Leaves a report that is there already. Throws std::system_error.
  void add(const JobReport& report);
  void prune(const Retention& retention);
  /// The oldest first. An empty name stands for all users.
  [[nodiscard]] std::vector<Entry> entries_of(const std::string& user) const;

 private:
  std::filesystem::path folder_;
  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace waitline
