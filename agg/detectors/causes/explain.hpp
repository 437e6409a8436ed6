// Says why and in which code a claim's culprits took long.
#pragma once

#include "agg/detectors/inquiry.hpp"

namespace waitline {

/// Whose samples are compared. Without others, it names the functions in which the culprits spend most time.
struct Sides {
  std::vector<RankSpan> culprits;
  std::vector<RankSpan> others;
  bool are_fixed = true;  // or else the ranks change sides from one interval to the next
};

/// Gives a diagnosis its cause, and one of the reasons for a single slow rank.
Diagnosis explain(const Claim& claim, const Sides& sides, const Evidence& evidence);

/// From where on samples bear on a claim: a delay begins before anyone waits for it.
Interval sampled_from(const Claim& claim, Grid grid);

bool is_mpi_call(SiteId origin, const SiteTable& sites);
bool is_short_of_cpu(const RankProfiles::Times& times, bool in_mpi_too);

/// The time of those samples whose stacks have this function.
double time_in(std::string_view function, std::span<const RankSpan> spans, const Evidence& evidence);

}  // namespace waitline
