// Where the ranks of a hung job stand.
#pragma once

#include <span>

#include "collectors/attach/job_processes.hpp"

namespace waitline {

/// A sentence for each group of ranks that have the same stack.
std::vector<std::string> describe_standing(std::span<const RankProcess> ranks);

}  // namespace waitline
