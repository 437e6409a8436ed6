// Several detectors, or several groups of ranks, may arrive at the same function.
#pragma once

#include "agg/detectors/diagnosis.hpp"

namespace waitline {

/// Whether two sampled causes are late ranks in the same function, and so are one to the user.
bool blame_one_function(Reason reason, const Cause& cause, Reason other_reason, const Cause& other);

/// Takes them with the costliest first, which keeps its description.
void join_equal_causes(std::vector<Diagnosis>& diagnoses);

}  // namespace waitline
