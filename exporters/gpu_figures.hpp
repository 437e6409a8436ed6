// What the text and the JSON both say of a job's GPUs.
#pragma once

#include "exporters/call_places.hpp"

namespace waitline {

inline TimeSum gpu_waiting(const MetricTimes& times) { return times[Metric::kWaitGpu] + times[Metric::kWaitNccl]; }

/// The few with most waiting for a GPU, the costliest first.
std::vector<CallPlace> gpu_wait_places(const JobReport& report);

struct RankOnGpu {
  WorldRank rank{};
  std::optional<double> mean_use;
  double peak_memory = 0;
};
/// The one whose GPUs are idlest comes first.
std::vector<RankOnGpu> ranks_on_gpus(const JobReport& report);

/// The mean over the ranks that have the gauge at each time.
Series mean_over_ranks(const JobReport& report, GaugeKind what);

}  // namespace waitline
