#pragma once

#include "agg/partition/rolling_partition.hpp"
#include "agg/results/absent_findings.hpp"

namespace waitline {

struct CoordinatorSettings {
  std::uint64_t instance = 0;
  std::uint32_t aggregators = 1;
  bool rolling = false;           // whether plans follow the jobs' patterns
  std::uint32_t whole_up_to = 0;  // a job of at most this many ranks stays on one aggregator
  Duration keep_ended = 5min;
  Duration give_up_after = 10min;  // of silence from the collectors that a job still needs
  FindingSettings findings;
  double budget = 0;  // the share of a job's CPU time that analysing its calls may cost; 0 for no limit
  std::size_t window_bytes = 128U << 20U;  // what one job's window may need, on all aggregators together
  bool is_archive = false;
  bool records = false;  // whether there is a flight recorder
  Executor planner = run_at_once;
  Spawn spawn;  // without it, all findings are judged in the step
};

}  // namespace waitline
