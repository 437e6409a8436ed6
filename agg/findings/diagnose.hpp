// From evidence to causes. It keeps no state, so the same evidence always gives the same answer.
#pragma once

#include "agg/findings/evidence.hpp"
#include "agg/savings/mend.hpp"

namespace waitline {

struct Diagnosis {
  Reason reason = Reason::kMoreWork;
  Bottleneck waits;
  bool is_sampled = false;            // else its reason is a guess, and its parts are call paths
  std::vector<std::uint32_t> losses;  // indices into the evidence's. No other diagnosis has them
  double time = 0;
  Mend mend;
};

/// The costliest first.
std::vector<Diagnosis> diagnose(const Evidence& evidence);

}  // namespace waitline
