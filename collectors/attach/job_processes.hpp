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

/// The process may be the launcher or any rank. Throws std::runtime_error if there is no such job.
std::vector<RankProcess> ranks_of_job(pid_t process);

/// For a job without MPI. Each comes before its descendants.
std::vector<pid_t> pythons_of_job(pid_t process);

}  // namespace waitline
