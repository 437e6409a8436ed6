// Stores the reports of ended jobs and their rows in the index, and deletes old ones, in a thread of its own.
#pragma once

#include <atomic>

#include "agg/runtime/bulletin.hpp"
#include "daemon/index/job_index.hpp"
#include "os/background_work.hpp"

namespace waitline {

class JobKeeper {
 public:
  /// Failures go to the bulletin.
  JobKeeper(const std::filesystem::path& state_folder, const Retention& retention, Bulletin& bulletin);

  void keep(const std::string& job_id, JobTime opened, Snapshot::ReportSource report);
  /// Call it after each step.
  void tidy_if_due();
  void finish() { storing_.finish(); }

  ReportStore store;
  JobIndex index;

 private:
  void tidy();

  Retention retention_;
  Bulletin& bulletin_;
  NodeTime next_tidying_{};
  std::atomic<bool> is_tidying_ = false;
  std::atomic<bool> has_more_to_index_ = false;
  bool has_failed_ = false;
  BackgroundWork storing_;
};

}  // namespace waitline
