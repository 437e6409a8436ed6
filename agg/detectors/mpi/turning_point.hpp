// Tells one culprit's two causes in turn from two parts of one cause.
#pragma once

#include "agg/detectors/inquiry.hpp"

namespace waitline {

/// The interval from which on the culprit is slow in other code than before. Both must have delayed others repeatedly,
/// or they may be phases of one long step.
std::optional<Interval> find_turning_point(const Claim& claim, WorldRank culprit, const std::vector<WorldRank>& others,
                                           const Inquiry& inquiry);

}  // namespace waitline
