// Makes one finding of several that have the same cause.
#pragma once

#include "agg/tracking/tracker.hpp"

namespace waitline {

/// Two findings may turn out to name the same function only once they have more samples.
void join_equal_findings(std::span<Tracked> tracked, std::span<Loss> losses);

}  // namespace waitline
