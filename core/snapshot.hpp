// All results at one moment. It never changes, so any thread may read it, for as long as it likes.
#pragma once

#include <functional>
#include <memory>

#include "core/health.hpp"
#include "core/report.hpp"

namespace waitline {

/// How much of a job's report a reader needs. A summary lacks the call tree, the profile, the gauges and the charts.
enum class Detail : std::uint8_t { kNone, kSummary, kFull };
using Wanted = std::function<Detail(const JobInfo&)>;

inline Detail every_report(const JobInfo& /*job*/) { return Detail::kFull; }

struct Snapshot {
  /// That of an ended job makes it anew for each reader, since keeping them all would double the memory.
  using ReportSource = std::function<std::shared_ptr<const JobReport>()>;

  struct Job {
    /// Without a full report, the summary must do.
    [[nodiscard]] std::shared_ptr<const JobReport> report() const { return full ? full() : summary(); }

    JobInfo info;
    ReportSource summary;
    ReportSource full;
    Detail current = Detail::kNone;  // anything beyond this is from an earlier step
  };

  [[nodiscard]] bool has(const Wanted& wanted) const {
    return std::ranges::all_of(jobs, [&](const Job& job) { return job.current >= wanted(job.info); });
  }

  [[nodiscard]] const Job* find(std::string_view id) const {
    const auto found = std::ranges::find_if(jobs, [&](const Job& job) { return job.info.id == id; });
    return found == jobs.end() ? nullptr : &*found;
  }

  /// Without the other users' jobs. An empty name hides none.
  [[nodiscard]] Snapshot seen_by(std::string_view user) const {
    Snapshot seen{.health = health};
    std::ranges::copy_if(jobs, std::back_inserter(seen.jobs),
                         [&](const Job& job) { return user.empty() || job.info.user == user; });
    return seen;
  }

  [[nodiscard]] std::vector<JobReport> reports() const {
    std::vector<JobReport> all;
    for (const Job& job : jobs) all.push_back(*job.report());
    return all;
  }

  std::vector<Job> jobs;  // the running ones first
  Health health;
};

}  // namespace waitline
