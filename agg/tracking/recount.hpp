// Brings one finding up to date with the losses that it has: its time, its parts, its spells, and whether it holds.
#pragma once

#include "agg/tracking/tracker.hpp"

namespace waitline {

/// `diagnosis` is this pass's for the finding, or null.
void recount(Tracked& one, const Diagnosis* diagnosis, std::span<Loss> losses, const Pass& pass);

}  // namespace waitline
