// The collectors that feed one job, and whether more is to come from them.
#pragma once

#include <map>
#include <set>
#include <string>

#include "core/report.hpp"

namespace waitline {

class JobSources {
 public:
  /// Returns false for a new source beyond the limit.
  bool hear(const Announcement& announcement, JobTime now);

  [[nodiscard]] bool all_closed() const;
  /// The time since any source that is still open, or else any at all, was last heard.
  [[nodiscard]] Duration silence(JobTime now) const;
  /// By how much a wait between two nodes can be off.
  [[nodiscard]] Duration clock_error() const;
  [[nodiscard]] std::string sampling_problem(WorldRank rank) const;
  void describe(JobReport& report, JobTime now, bool ended) const;

 private:
  struct Source {
    NodeReport node;
    JobTime heard{};
    bool closed = false;
  };

  std::map<SourceId, Source> sources_;
  std::set<std::string> notes_;
};

}  // namespace waitline
