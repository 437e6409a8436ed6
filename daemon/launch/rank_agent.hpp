// What runs on each node of a job that `waitline run` watches across nodes. open_mpi.hpp explains how it gets there.
#pragma once

#include <string>
#include <vector>

namespace waitline {

inline constexpr const char* kAgentSocket = "OMPI_WAITLINE_SOCKET";
inline constexpr const char* kAgentHost = "OMPI_WAITLINE_HOST";
inline constexpr const char* kAgentAddresses = "OMPI_WAITLINE_ADDRESSES";
inline constexpr const char* kAgentPort = "OMPI_WAITLINE_PORT";
inline constexpr const char* kAgentKey = "OMPI_WAITLINE_KEY";

/// Becomes the command, watched if at all possible. Returns only if the command cannot be run.
int become_rank(std::vector<std::string> command);

}  // namespace waitline
