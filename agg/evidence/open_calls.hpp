// The calls that have not returned: the waits in progress, the ranks that they go back to, and cycles among them.
#pragma once

#include "agg/evidence/rank_profiles.hpp"
#include "agg/evidence/wait_graph.hpp"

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

/// Ranks that wait for each other.
struct WaitCycle {
  std::vector<WorldRank> members;
  std::vector<WorldRank> blocked;  // they, and all that are stuck behind them
};

class OpenCalls {
 public:
  explicit OpenCalls(std::uint32_t ranks) : observed_(ranks) {}

  void add(const Observation& observation);
  /// Works out the waits, the causes and the cycle anew. It is only for a job whose MPI calls are known.
  void update(const Statuses& statuses);
  /// Remembers the calls of a job that hangs, since its ranks may be ended in them.
  void keep_hung_calls(const Statuses& statuses);

  /// Null for a rank that is on the move, or that has not been heard of lately.
  [[nodiscard]] const Activity* activity(WorldRank rank, JobTime now) const;
  /// The call that a rank is in, or else the origin of its work.
  [[nodiscard]] SiteId origin_of(WorldRank rank, JobTime now, const RankProfiles& profiles) const;
  /// The ranks that have done nothing but poll since then.
  [[nodiscard]] std::vector<WorldRank> polling_since(JobTime moment) const;
  /// A copy in which each of these waits in one call for what it polls for.
  [[nodiscard]] OpenCalls with_polls_as_calls(std::span<const WorldRank> polling, JobTime now) const;
  /// Its members are empty if there is none.
  [[nodiscard]] WaitCycle cycle_in(const WaitGraph& graph) const;
  /// It refers to this object.
  [[nodiscard]] WaitGraph graph(JobTime now, WaitGraph::Purpose purpose) const;
  /// Adds the time that no window has yet, because it is in a call or a stretch that has not ended. If a hang
  /// still holds, that includes the calls in which its ranks were ended.
  void chart(History& history, bool still_hangs) const;

  /// The same waiting, by rank.
  void describe(JobReport& report, bool still_hangs) const;

  std::vector<OpenWait> waits;  // these two are sorted by rank
  std::vector<OpenCause> causes;
  std::optional<WaitCycle> cycle;  // only if the last two updates have both found it

  /// Each rank's call in the latest hang, as if it had returned when it was last seen.
  std::map<WorldRank, Event> hung_calls;

 private:
  void find_waits(JobTime now);
  void find_cycle(JobTime now);

  Activities activities_;
  std::vector<JobTime> observed_;  // by rank, of its activity
  std::uint64_t suspected_ = 0;    // a hash of the cycle at the last update
};

/// What the time in a call would count as, if it returned now.
Metric metric_of(const OpenCall& call);

/// Whether a rank is gone without having finalized. A hung job is ended so, rank by rank.
bool is_being_ended(const Statuses& statuses);

}  // namespace waitline
