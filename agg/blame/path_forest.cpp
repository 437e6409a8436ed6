#include "agg/blame/path_forest.hpp"

namespace waitline {

std::vector<Branch> PathForest::prune() {
  std::vector<std::uint32_t> uses(earlier.size());
  for (const Tip& tip : tips) {
    for (Branch branch = tip.branch; branch != kNoBranch && uses[branch]++ == 0;) branch = earlier[branch];
  }
  std::vector<Branch> fates(earlier.size(), kNoBranch);
  PathForest pruned;
  for (Tip& tip : tips) {
    Branch later = kNoBranch;
    for (Branch branch = tip.branch; branch != kNoBranch; branch = earlier[branch]) {
      const bool is_known = fates[branch] != kNoBranch;
      if (!is_known) fates[branch] = later == kNoBranch || uses[branch] > 1 ? pruned.add_branch() : later;
      if (later != kNoBranch && later != fates[branch]) pruned.earlier[later] = fates[branch];
      if (is_known) break;
      later = fates[branch];
    }
    if (tip.branch != kNoBranch) tip.branch = fates[tip.branch];
  }
  earlier = std::move(pruned.earlier);
  return fates;
}

std::vector<Branch> PathForest::choose(Branch last) const {
  std::vector<Branch> fates(earlier.size(), kNoBranch);
  for (; last != kNoBranch; last = earlier[last]) fates[last] = kChosenBranch;
  return fates;
}

}  // namespace waitline
