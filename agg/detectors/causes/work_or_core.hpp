// Tells more work from a slower core. To the ranks that wait, the two are the same.
#pragma once

#include "agg/detectors/causes/code_contrast.hpp"
#include "agg/detectors/causes/explain.hpp"

namespace waitline {

/// For culprits that compute longer than the others: kMoreWork, kSlowCore, or kSlowRank where the evidence cannot tell.
Reason work_or_core(const Sides& sides, const Contrast& running, const RankProfiles& profiles);

}  // namespace waitline
