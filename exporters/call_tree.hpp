// The job's call paths as a list, each after its parent and before its lighter siblings.
#pragma once

#include <vector>

#include "core/report.hpp"

namespace waitline {

struct CallTreeNode {
  const SiteReport* own = nullptr;
  std::uint32_t depth = 0;
  SiteTotals with_children;
};

/// Of a large tree, only the nodes with the most time.
std::vector<CallTreeNode> call_tree(const JobReport& report);

}  // namespace waitline
