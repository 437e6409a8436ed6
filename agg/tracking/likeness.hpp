// Whether a diagnosis has the cause of a known finding, and how the parts of the two add up.
#pragma once

#include "agg/tracking/tracker.hpp"

namespace waitline {

/// 0 for another cause, and at most 1.
double likeness(const Tracked& known, const Diagnosis& diagnosis);

/// Whether a hang, or a finding from gauges, continues a known finding.
bool is_same(const Tracked& known, const Finding& holding, JobTime now);

/// The later cause accounts for this share of all that was lost.
void blend(Cause& cause, const Cause& later, double share);

}  // namespace waitline
