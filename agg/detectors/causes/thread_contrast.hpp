// Finds the code that makes a rank's threads lose time, by comparing the threads' samples.
#pragma once

#include "agg/detectors/inquiry.hpp"

namespace waitline {

/// It is for a claim on OpenMP's losses or on I/O. Without samples, it names the places of its barriers or locks.
Diagnosis explain_threads(const Claim& claim, LossKind kind, const Inquiry& inquiry);

/// Gives `waits` the cause that its culprits' stand-ins for that kind of loss show. False if there are none.
bool find_code_behind(LossKind kind, const Claim& claim, const Evidence& evidence, Bottleneck& waits);

}  // namespace waitline
