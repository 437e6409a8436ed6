// What a window takes from each timeline beside its blame: the time per call path, and its part of the excerpts.
#pragma once

#include "agg/blame/profile.hpp"
#include "agg/blame/timeline_window.hpp"

namespace waitline {

/// Covers the steps that have ended since the last horizon.
void survey(const TimelineWindow& part, JobTime horizon, std::uint32_t ranks, Profile& profile, Ledger& ledger);

}  // namespace waitline
