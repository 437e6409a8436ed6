// One aggregator's part in a replay: it reads the ranks that it owns, and keeps pace with the others.
#pragma once

#include <functional>

#include "agg/cluster/aggregator.hpp"
#include "agg/cluster/team.hpp"
#include "agg/runtime/bulletin.hpp"
#include "collectors/otf2/archive_source.hpp"
#include "daemon/settings.hpp"
#include "daemon/storage/trace_parts.hpp"

namespace waitline {

class ArchiveAnalysis {
 public:
  ArchiveAnalysis(const otf2::Archive& archive, Team& team, const Settings& options);

  /// `show` is told the share that is read, after each step.
  void run(const std::function<void(double)>& show);
  /// Only aggregator 0's has a job.
  Bulletin& bulletin() { return bulletin_; }

 private:
  struct Progress {
    JobTime frontier = JobTime::max();
    double share = 0;
    otf2::Flaws flaws;
  };

  [[nodiscard]] bool leads() const { return team_.seat().rank == kFirstAggregator; }
  [[nodiscard]] std::vector<WorldRank> own_ranks(const Owners& owners) const;
  Owners plan_from_sample();
  void announce(const std::vector<Note>& notes, bool closed);
  void read_some(otf2::ArchiveSource& source);
  Progress compare_progress(const otf2::ArchiveSource& source, std::size_t ranks);
  void step();

  const otf2::Archive& archive_;
  Team& team_;
  Partition partition_;
  bool waits_only_;
  Coordinator coordinator_;
  Bulletin bulletin_{coordinator_};
  std::optional<TraceSpool> trace_;
  Aggregator aggregator_;
  std::vector<Note> notes_;
};

}  // namespace waitline
