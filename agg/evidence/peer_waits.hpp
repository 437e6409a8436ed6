// Blames the waits of ranks that have only samples. Those that wait least in an interval are the ones waited for.
#pragma once

#include "agg/evidence/open_calls.hpp"
#include "agg/evidence/recent_losses.hpp"

namespace waitline {

/// Turns the waits up to an interval into losses and wait states. What every rank waits is communication, and no loss.
void blame_peer_waits(RecentLosses& recent, const Statuses& statuses, const OpenCalls& calls, Interval earliest,
                      Interval last);

}  // namespace waitline
