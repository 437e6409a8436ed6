// The reports of jobs that have ended, as USER/ID~ARRAY_TASK~KEY-SIZE.json and .txt.
// SIZE is that of the text, which has no other way to show that it is whole. Not every name has one.
#pragma once

#include <deque>
#include <filesystem>
#include <mutex>

#include "core/report.hpp"
#include "daemon/settings.hpp"

namespace waitline {

/// Any thread may call it.
class ReportStore {
 public:
  struct Entry {
    std::string user;
    std::string id;
    std::string array_task;
    std::chrono::system_clock::time_point ended;  // until it has a row, the time of its file
    std::filesystem::path stem;
    std::chrono::system_clock::time_point written;  // before this start
    bool has_row = false;                           // in the index of jobs, or it is too damaged to get one

    /// It is unique, and does not depend on where the state folder is.
    [[nodiscard]] std::string name() const { return stem.parent_path().filename() / stem.filename(); }
    [[nodiscard]] std::filesystem::path file(const char* extension) const { return stem.string() + extension; }

    /// These throw std::runtime_error if the file is not whole.
    [[nodiscard]] std::string read_json() const;
    [[nodiscard]] std::string read_text() const;
  };

  /// It only reads the folder, which need not exist.
  explicit ReportStore(const std::filesystem::path& state_folder);

  /// Leaves a report that is there already; `opened` tells jobs with the same key apart. Throws std::system_error.
  void add(const JobReport& report, JobTime opened);
  /// Tries again to write what add() could not. Only the thread that adds may call it.
  void retry();
  /// It spares the reports that have no row.
  void prune(const Retention& retention);
  [[nodiscard]] std::vector<Entry> entries_without_row() const;
  /// With the ends of their jobs, by name.
  void note_rows(const std::map<std::string, std::chrono::system_clock::time_point>& ends);
  void forget_rows();
  [[nodiscard]] bool has(const std::string& name) const { return std::filesystem::exists(folder_ / (name + ".json")); }
  /// The oldest first. An empty name stands for all users.
  [[nodiscard]] std::vector<Entry> entries_of(const std::string& user) const;

 private:
  struct Draft {
    Entry entry;
    std::string text;
    std::string json;
  };

  void write(const Draft& draft);

  std::filesystem::path folder_;
  std::deque<Draft> unwritten_;
  std::size_t unwritten_bytes_ = 0;
  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace waitline
