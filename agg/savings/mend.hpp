// How a cause would be mended.
#pragma once

#include <algorithm>
#include <vector>

#include "agg/evidence/evidence.hpp"

namespace waitline {

struct Mend {
  enum Way : std::uint8_t {
    kUnknown,
    kInSum,     // the culprits come down to the others' time in the origins
    kEachStep,  // so does whichever rank is slow, step by step
    kByShare,   // the dependencies would change, so they cannot be played again
    kProgress,  // the culprits' messages move while they compute
    kAsBooked,  // each loss has its own savings
  };

  [[nodiscard]] bool covers(LossKind kind) const { return std::ranges::binary_search(kinds, kind); }
  [[nodiscard]] bool covers(const Loss& loss) const {
    return (loss.is_mpi_wait() ? std::ranges::binary_search(origins, loss.origin) : covers(loss.kind)) &&
           (culprits.empty() || std::ranges::binary_search(culprits, loss.culprit));
  }
  [[nodiscard]] bool covers_nothing() const { return origins.empty() && kinds.empty(); }

  Way way = kUnknown;
  std::vector<WorldRank> culprits;  // these three are sorted; no culprits stand for all ranks
  std::vector<SiteId> origins;      // of the waits in MPI that it would end
  std::vector<LossKind> kinds;      // of the other losses that it would end
  double saved_share = 0;           // the run time saved for each second lost or, with kAsBooked, booked
  double removed_factor = 1;        // and how many times as much if the cause is removed
};

}  // namespace waitline
