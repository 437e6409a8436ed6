// How a cause would be mended.
#pragma once

#include <algorithm>
#include <vector>

#include "core/ids.hpp"

namespace waitline {

struct Mend {
  enum Way : std::uint8_t {
    kUnknown,
    kInSum,     // the culprits come down to the others' time in the origins
    kEachStep,  // so does whichever rank is slow, step by step
    kByShare,   // the dependencies would change, so they cannot be played again
  };

  [[nodiscard]] bool covers(WorldRank rank, SiteId origin) const {
    return std::ranges::binary_search(origins, origin) &&
           (culprits.empty() || std::ranges::binary_search(culprits, rank));
  }

  Way way = kUnknown;
  std::vector<WorldRank> culprits;  // these two are sorted; no culprits stand for all ranks
  std::vector<SiteId> origins;
  double saved_share = 0;     // with kByShare, the run time saved for each second lost
  double removed_factor = 1;  // and how many times as much if the cause is removed
};

}  // namespace waitline
