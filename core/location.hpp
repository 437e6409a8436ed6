// A location is one thread of one rank. Each has a timeline of its own.
#pragma once

#include "core/ids.hpp"
#include "core/limits.hpp"

namespace waitline {

/// The thread in the top byte, and the rank below it. Checkpoints store this number.
enum class Location : std::uint32_t {};
inline constexpr Location kNoLocation{raw(kNoRank)};
inline constexpr std::uint32_t kThreadShift = 24;
static_assert(kMaxRanks < 1U << kThreadShift);

constexpr Location location_of(WorldRank rank, std::uint8_t thread) {
  return Location{std::uint32_t{thread} << kThreadShift | raw(rank)};
}
/// The thread that initialised MPI.
constexpr Location main_thread_of(WorldRank rank) { return location_of(rank, 0); }
constexpr WorldRank rank_of(Location location) { return WorldRank{raw(location) & ((1U << kThreadShift) - 1)}; }
constexpr std::uint8_t thread_of(Location location) { return raw(location) >> kThreadShift; }

/// Whether blame and the critical path follow it. Waits count everywhere.
constexpr bool is_followed(Location location) { return thread_of(location) == 0; }

}  // namespace waitline
