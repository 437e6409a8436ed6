// What the detectors of hangs share: they find the ranks, and this says where those stand and since when.
#pragma once

#include "agg/detectors/diagnosis.hpp"

namespace waitline {

/// A reader takes in no more lines than these.
inline constexpr std::size_t kMostCallsListed = 16;

/// Lists the calls of the hang's waiting ranks, with the peers that the graph gives each.
Finding finding_of_hang(Reason reason, Hang hang, const WaitGraph& graph, const HangEvidence& evidence);

/// From when the last of the waits began, until now.
Spell spell_since(JobTime all_stuck, const HangEvidence& evidence);

/// Names the code in which the ranks stay that the others wait for, unless something about them is unknown.
void explain_stall(Finding& stall, const HangEvidence& evidence);

}  // namespace waitline
