// Hard limits on input. Each lies above real use; docs/limits.md states them for users.
#pragma once

#include <cstddef>
#include <cstdint>

namespace waitline {

inline constexpr std::uint32_t kMaxRanks = 1U << 20U;
inline constexpr std::uint32_t kMaxAggregators = 4096;
inline constexpr std::size_t kMaxJobs = 1024;
/// So that one user cannot take all the room. The ranks are those of running jobs.
inline constexpr std::size_t kMaxJobsPerUser = kMaxJobs / 2;
inline constexpr std::uint64_t kMaxRanksPerUser = kMaxRanks;
inline constexpr std::uint64_t kMaxRanksInAll = 2 * kMaxRanksPerUser;
inline constexpr std::size_t kMaxSourcesPerJob = 1U << 16U;
inline constexpr std::size_t kMaxSitesPerJob = 1U << 18U;
inline constexpr std::size_t kMaxNameBytes = 1024;
inline constexpr std::size_t kMaxNotes = 32;
inline constexpr std::size_t kMaxEventsPerFrame = 1U << 20U;
inline constexpr std::size_t kMaxFrameBytes = 32U << 20U;
/// Message halves and collective entries that one aggregator holds for one job while their partners are missing.
inline constexpr std::size_t kMaxPendingPerJob = 1U << 21U;

}  // namespace waitline
