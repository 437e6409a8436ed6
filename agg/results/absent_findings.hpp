// A large job's findings while they are judged on another thread, so that no metric waits for that.
#pragma once

#include "agg/findings/findings.hpp"

namespace waitline {

/// Begins some work on another thread. What it returns says whether that has ended, and can be told to wait for it.
using Spawn = std::function<std::function<bool(bool waits)>(std::function<void()>)>;

struct AbsentFindings {
  // The other thread's, until it has ended.
  Findings findings;
  Statuses statuses;
  SiteTable sites;
  std::vector<Finding> news;

  // What has come meanwhile.
  std::vector<Ledger> ledgers;
  std::vector<JobTime> horizons;

  /// It comes last, since it waits as it goes.
  std::function<bool(bool waits)> has_ended;
};

}  // namespace waitline
