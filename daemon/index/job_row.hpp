// What the index of jobs keeps of a JSON report, of this release or an earlier one. Times are seconds.
#pragma once

#include <functional>

#include "agg/nodes/node_pace.hpp"
#include "exporters/json/json_overview.hpp"

namespace waitline {

/// How a job's lost time is shared among its causes, or its core time among its nodes: a line for each, with a whole
/// number as its weight, a tab, and its key.
struct Portions {
  void add(const std::string& key, double weight);
  /// Calls `visit(key, share)`. The shares add up to 1.
  static void for_each(std::string_view lines, const std::function<void(std::string_view, double)>& visit);
  /// What the lines contain if they have this key.
  static std::string mark_of(const std::string& key) { return "\t" + key + "\n"; }

  std::string lines;
};

struct JobRow {
  /// `written_at` dates a report that has no date. Throws Json::exception if it is no whole report.
  static JobRow of(const Json& report, double written_at);

  [[nodiscard]] std::int64_t ended_us() const;
  /// All that a search looks through.
  [[nodiscard]] std::string words() const;
  [[nodiscard]] bool is_batch_script() const { return !slurm_job.empty() && id.starts_with(slurm_job + ".batch"); }

  std::string report;  // its files' name below the folder of reports; none for a job that is not stored
  std::string id;
  std::string user;
  std::string account;
  std::string partition;
  std::string name;
  std::string program;
  std::string slurm_job;
  std::string array_task;
  bool is_slurm_step = false;  // so its cores are its own, and not those of the whole allocation
  std::string state;
  double started_at = 0;
  double elapsed = 0;
  std::int64_t ranks = 0;
  std::int64_t threads = 0;  // of all ranks
  std::int64_t cores = 0;
  double gpu_seconds = 0;
  double idle_gpu_seconds = 0;
  std::optional<double> efficiency;
  double saving = 0;   // of all its findings
  std::string reason;  // these two are of the first
  std::string cause;
  Portions causes;  // the first has all of the idle GPU time
  Portions nodes;
};

/// In lower case, and with spaces for underscores.
std::string searchable(std::string text);

/// What the report says of the speed of its nodes.
std::vector<NodePace> paces_of(const Json& report);

}  // namespace waitline
