// Finds a running job's ranks on this node.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/ids.hpp"
#include "os/memory_map.hpp"

namespace waitline {

bool has_mapped(pid_t process, std::string_view name);

struct RankProcess {
  pid_t id = 0;
  WorldRank rank{};  // as its launcher says
};

/// Throws std::runtime_error, with the cause.
void check_readable(pid_t process);

/// The process may be the launcher or any rank. There are none in a job without MPI.
std::vector<RankProcess> ranks_of_job(pid_t process);

/// For a job without MPI: the process itself, or the torchrun that it is a rank of.
pid_t top_of_job(pid_t process);

}  // namespace waitline
