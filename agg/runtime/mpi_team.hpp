// Aggregators as the ranks of an MPI program.
#pragma once

#include <filesystem>
#include <memory>

#include "agg/cluster/team.hpp"

namespace waitline {

/// Whether a launcher has started this process as one of several.
bool is_launched_with_others();

/// Then an MPI team, through the plug-in in this folder that fits the launcher. Otherwise a team of one.
std::unique_ptr<Team> join_team(const std::filesystem::path& plugins);

}  // namespace waitline
