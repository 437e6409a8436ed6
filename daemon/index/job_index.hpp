// The index of all jobs, in SQLite. A stored report is not deleted before it has its row, so no failure loses one.
#pragma once

#include <memory>
#include <set>

#include "daemon/index/job_row.hpp"
#include "daemon/storage/report_store.hpp"

namespace SQLite {  // NOLINT(readability-identifier-naming)
class Database;
}

namespace waitline {

/// Any thread may call it. All but the constructors throw std::runtime_error.
class JobIndex {
 public:
  /// It is empty and in memory until catch_up() opens the file in this folder.
  explicit JobIndex(const std::filesystem::path& state_folder = {});
  JobIndex(const JobIndex&) = delete;
  JobIndex& operator=(const JobIndex&) = delete;
  ~JobIndex();

  /// Takes a private copy of the file, and so writes nothing to the folder.
  void work_on_copy();
  /// Adds the reports that have no row, for about so long. Returns whether that was all. Only one thread may call it.
  bool catch_up(ReportStore& store, Duration patience = Duration::max());
  void forget_older_than(std::uint32_t days);

  /// Calls `ask` while the table `unstored` has these rows.
  Json read(std::span<const JobRow> unstored, const std::function<Json(SQLite::Database&)>& ask);
  /// What the figures of this user's jobs lack. An empty name stands for all users.
  [[nodiscard]] std::vector<std::string> notes_for(const std::string& user) const;
  /// The report, with the last stored run of the same user, program, name and size.
  [[nodiscard]] JobReport with_earlier_run(JobReport report) const;

 private:
  void open_file(ReportStore& store);
  [[nodiscard]] std::optional<std::int64_t> end_of(const std::string& report) const;
  bool add_reports(ReportStore& store, Duration patience);

  std::filesystem::path file_;
  mutable std::mutex mutex_;
  std::unique_ptr<SQLite::Database> database_;
  bool is_open_ = false;
  bool is_copy_ = false;
  bool is_behind_ = false;
  std::string failure_;
  std::set<std::string> users_with_damage_;
};

}  // namespace waitline
