// A replay in several windows does not know yet on which location the critical path will leave a window. So it follows
// the path back from every location. Those paths soon join, and form a forest of branches, of which the last window
// picks one.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ids.hpp"
#include "core/time.hpp"

namespace waitline {

using Branch = std::uint32_t;
inline constexpr Branch kNoBranch = 0xffffffff;
inline constexpr Branch kChosenBranch = kNoBranch - 1;

/// Each window's home leaves it to the next one's.
struct PathForest {
  /// Where the path that ends on a location was left.
  struct Tip {
    Branch branch = kNoBranch;
    JobTime time = JobTime::min();

    template <class Archive>
    void serialize(Archive& archive) {
      archive(branch, time);
    }
  };

  Branch add_branch() {
    earlier.push_back(kNoBranch);
    return static_cast<Branch>(earlier.size() - 1);
  }

  /// Drops the branches that lead to no tip, and joins those without a fork between them. Returns what each became.
  std::vector<Branch> prune();

  /// The same for the end: kChosenBranch for those that lead to this one.
  [[nodiscard]] std::vector<Branch> choose(Branch last) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(earlier, tips);
  }

  std::vector<Branch> earlier;  // by branch, the one that it goes on from
  std::vector<Tip> tips;        // by location
};

}  // namespace waitline
