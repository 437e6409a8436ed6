// What a process's OpenMP threads have lost, as running sums in its ring's header. No region makes a record, so the
// shortest ones cannot flood the ring. Times are ticks.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "wire/ring/ticks.hpp"

namespace waitline::ring {

inline constexpr std::uint32_t kMaxTeam = 255;
inline constexpr std::uint32_t kMaxConstructs = 1024;

enum class ConstructKind : std::uint8_t { kParallel, kBarrier, kCritical, kOrdered, kLock };
inline constexpr ConstructKind kLastConstructKind = ConstructKind::kLock;

/// One barrier or lock in the code. The first two of the table have no address, and take those that do not fit.
struct Construct {
  std::atomic<std::uint64_t> address;
  std::atomic<std::uint64_t> release;  // where a lock was last given back
  std::atomic<std::uint64_t> count;
  std::atomic<std::uint64_t> waited;
  std::atomic<std::uint64_t>
      behind_locks;  // the part of a barrier's waiting that is for threads which waited for locks
  std::atomic<ConstructKind> kind;
  std::atomic<bool> follows_dynamic_loop;
};

/// What the probe has seen, and cannot analyse.
enum TeamGap : std::uint8_t {
  kHasTasks = 1U << 0U,
  kHasNestedTeams = 1U << 1U,
  // With these two, the time between the watched regions need not be serial.
  kHasOtherTeams = 1U << 2U,
  kHasSeveralRuntimes = 1U << 3U,
};

/// The outermost parallel regions of the main thread. Their times leave out that thread's time in MPI.
struct Team {
  std::atomic<std::uint32_t> version;  // odd while the next five change
  std::atomic<std::uint32_t> threads;  // of the latest team
  std::atomic<std::uint64_t> in_regions;
  std::atomic<std::uint64_t> in_regions_by_threads;
  std::atomic<Ticks> open_since;  // 0 between regions
  std::atomic<std::uint64_t> in_mpi_before_open;

  alignas(64) std::atomic<std::uint8_t> gaps;
  std::atomic<std::uint8_t> late_libraries;  // it rises when more regions come into view, which may have run before
  std::array<std::atomic<std::int32_t>, kMaxTeam> thread_ids;
  std::array<std::atomic<std::uint64_t>, kMaxTeam + 1> in_regions_by_size;
  std::array<Construct, kMaxConstructs> constructs;
};

}  // namespace waitline::ring
