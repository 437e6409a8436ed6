// Finds threads that are allowed on fewer CPUs than they are many.
#pragma once

#include <sys/types.h>

#include <bitset>
#include <span>
#include <vector>

#include "core/placement.hpp"

namespace waitline {

using CpuSet = std::bitset<1024>;

/// Empty if the thread has ended.
CpuSet allowed_cpus(pid_t thread);

/// Takes each rank's threads on one node of so many CPUs, and gives each rank the tightest crowd that one of them is
/// in.
std::vector<Placement> find_crowds(std::span<const std::vector<CpuSet>> ranks, std::size_t cpus);

}  // namespace waitline
