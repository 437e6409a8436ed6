// Finds the functions in which some ranks' samples exceed those of others. Times are nanoseconds.
#pragma once

#include "agg/detectors/thresholds.hpp"
#include "agg/evidence/weights.hpp"
#include "agg/site_table.hpp"

namespace waitline {

/// By the place of a sample.
struct SampleSums {
  Weights<SiteId> own;
  Weights<SiteId> own_in_origins;  // the part that lies where the blame does
  Weights<SiteId> usual;
  Duration period = kSamplingPeriod;  // that one sample stands for
  bool are_of_one_team = false;       // the threads of a parallel region
  bool looks_into_libraries = false;  // otherwise the time of Python's libraries goes to the user's line
};

struct Contrast {
  std::vector<CausePart> parts;  // the largest first, with shares of all the excess; no sample counts in two
  double excess = 0;             // in all the parts
  double specificity = 0;        // of the first: the share of its time that the others lack
  double first_own = 0;          // and its time on the two sides
  double first_usual = 0;
  bool lacks_names = false;
};

Contrast contrast(const SampleSums& sums, const SiteTable& sites);

/// Whether a sample's stack has this function.
bool lies_in(SiteId place, std::string_view function, const SiteTable& sites);

}  // namespace waitline
