// All results at one moment. It never changes, so any thread may read it, for as long as it likes.
#pragma once

#include <functional>
#include <memory>

#include "core/health.hpp"
#include "core/report.hpp"

namespace waitline {

struct Snapshot {
  struct Job {
    JobInfo info;
    /// That of an ended job is made anew for each reader, since keeping them all would double the memory.
    std::function<std::shared_ptr<const JobReport>()> report;
  };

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
