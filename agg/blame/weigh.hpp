// The culprit's part of a delay: its excess over the waiter since the two last synchronised, and its own waits
// meanwhile.
#pragma once

#include <span>

#include "agg/blame/profile.hpp"
#include "agg/blame/timeline_window.hpp"

namespace waitline {

/// Appends the delay's path times to `excess`. The profile is empty before and after.
void weigh(Delay& delay, std::span<const PathTime> waiter_times, const SyncCall& waiter_sync,
           const TimelineWindow& culprit, const TimelineWindow::Span& span, Profile& profile,
           PlainVector<PathTime>& excess);

}  // namespace waitline
