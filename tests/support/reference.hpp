// The definitions of docs/metrics.md, applied to a whole job in the plainest way. It shares no code with agg/.
#pragma once

#include <map>

#include "core/report.hpp"
#include "tests/support/timeline.hpp"

namespace waitline::test {

/// Only those that are not zero.
using Waits = std::map<std::pair<SiteId, Metric>, TimeSum>;

struct Reference {
  Waits waits;
  Traffic traffic;
  /// For each call, the wait that each of its halves would cause alone.
  std::multimap<std::pair<SiteId, Metric>, Duration> possible_waits;
};

Reference reference_analysis(const Timeline& job);
Waits waits_of(const JobReport& report);

}  // namespace waitline::test
