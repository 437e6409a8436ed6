// Aggregators as the ranks of an MPI program.
#pragma once

#include <memory>

#include "agg/cluster/team.hpp"

namespace waitline {

/// An MPI team if a launcher started this process as one of several, and otherwise a team of one.
std::unique_ptr<Team> join_team();

}  // namespace waitline
