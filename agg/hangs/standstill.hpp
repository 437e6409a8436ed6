// Reads the calls that have not returned: waits in progress and their first causes, stalls, and deadlocks.
#pragma once

#include "agg/hangs/wait_graph.hpp"
#include "agg/site_table.hpp"
#include "core/event.hpp"

namespace waitline {

struct OpenWait {
  WorldRank rank{};
  SiteId site{};
  Metric metric{};
  JobTime since{};
  WorldRank root = kNoRank;
};

/// A rank that others wait for, and that waits for nobody.
struct OpenCause {
  WorldRank rank{};
  double cost = 0;  // nanoseconds
  Duration longest_wait{};
};

class Standstill {
 public:
  explicit Standstill(std::uint32_t ranks) : observed_(ranks) {}

  void add(const Sighting& sighting);
  /// Looks at the job anew. `lost_events` says that a half which was sent may be unknown.
  void look(const Statuses& statuses, bool lost_events, Duration stall_after, const SiteTable& sites);

  /// In its place, for ranks whose waits only samples show. They can stall, but no deadlock is certain.
  void look_at_samples(const Statuses& statuses, Duration stall_after, const SiteTable& sites);

  [[nodiscard]] const Activity* activity(WorldRank rank) const;
  /// Adds the time that no window has yet, because it is in a call or a stretch that has not ended. If a hang
  /// still holds, that includes the calls in which its ranks were ended.
  void chart(History& history, bool still_hangs) const;

  std::vector<OpenWait> waits;
  std::vector<OpenCause> causes;
  /// It lacks its identity; a stall that one origin explains also lacks its cause.
  std::optional<Finding> hang;

  /// Each rank's call in the latest hang, as if it had returned when it was last seen.
  std::map<WorldRank, Event> hung_calls;

 private:
  void note_hung_calls();
  void find_waits(const WaitGraph& graph, JobTime now);
  std::optional<Finding> find_deadlock(JobTime now, bool lost_events, const SiteTable& sites);
  [[nodiscard]] std::optional<Finding> find_stall(const WaitGraph& graph, const Statuses& statuses,
                                                  Duration stall_after, const SiteTable& sites) const;
  /// Fills in where the ranks stand, and returns for how long they have together.
  Duration list_calls(Hang& found, const WaitGraph& graph, JobTime now, const SiteTable& sites) const;

  Activities activities_;
  std::vector<JobTime> observed_;  // by rank, of its activity
  std::uint64_t suspected_ = 0;    // a hash of the knot at the last look
};

}  // namespace waitline
