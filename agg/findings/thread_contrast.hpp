// Finds the code that makes a rank's threads lose time, by comparing the threads' samples.
#pragma once

#include "agg/findings/inquiry.hpp"

namespace waitline {

/// For a claim with one of the threads' origins. Without samples, it names the places of its barriers or locks.
Diagnosis explain_threads(const Claim& claim, SiteId origin, const Inquiry& inquiry);

}  // namespace waitline
