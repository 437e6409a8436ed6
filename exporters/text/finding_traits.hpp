// What both a finding's summary and its advice depend on.
#pragma once

#include "core/finding.hpp"
#include "core/openmp_names.hpp"

namespace waitline {

inline bool names_code(const Finding& finding) {
  return finding.reason != Reason::kSlowCore && !finding.waits().placement.is_crowded() &&
         (finding.reason != Reason::kOffCpu || finding.waits().circumstances.command.empty());
}

inline bool is_ordered_loop(const Finding& finding) {
  return finding.waits().call == kOmpOrdered || finding.waits().call == kOmpOrderedDepend;
}

}  // namespace waitline
