// Aggregators that step together in one process.
#pragma once

#include <deque>

#include "agg/cluster/aggregator.hpp"
#include "tests/support/random_job.hpp"

namespace waitline::test {

inline constexpr JobKey kJob{1};

class Cluster {
 public:
  explicit Cluster(const CoordinatorSettings& settings, std::size_t max_pending = kMaxPendingPerJob);

  /// Announces a job, and steps so that it has a plan.
  void open(std::uint32_t ranks, JobKey job = kJob, const std::string& id = "job");
  /// Gives events to their owner directly, as a replay does.
  void read(Run run, JobKey job = kJob);
  void step(Duration passed = 100ms);
  [[nodiscard]] JobReport report(const std::string& id = "job") const;
  [[nodiscard]] std::vector<std::string> job_ids() const;
  JobReport finish();

  Coordinator coordinator;
  std::deque<Aggregator> aggregators;
  JobTime now{};
  bool packs_mail = true;  // as between processes; it takes a third of a small job's time
};

using Streams = std::vector<std::vector<Event>>;

Streams streams_of(const Timeline& job);
/// One aggregator reads one rank after the other.
JobReport analyse(const Timeline& job);

struct Trouble {
  std::uint32_t aggregators = 1;
  bool changes_plans = false;
  bool bad_links = false;  // they delay, reorder, repeat and lose frames, and are cut for a while
};

/// Collectors send the streams in random pieces, through real outboxes and the real codec.
JobReport simulate(const Streams& streams, Dice& dice, Trouble trouble);

}  // namespace waitline::test
