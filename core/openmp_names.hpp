// OpenMP's barriers and locks count as calls. These are the names that a finding's words depend on.
#pragma once

namespace waitline {

inline constexpr const char* kOmpDynamicLoop = "omp dynamic loop";
inline constexpr const char* kOmpOrdered = "omp ordered";
inline constexpr const char* kOmpOrderedDepend = "omp ordered depend";

}  // namespace waitline
