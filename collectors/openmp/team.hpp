// Measures what the threads of the main thread's outermost parallel regions lose, whichever runtime runs them.
#pragma once

#include "wire/ring/ring.hpp"

namespace waitline::probe::openmp {

/// From now on, the calling thread's regions count in this ring.
void watch(ring::Header& header);
void note_gap(ring::TeamGap gap);
/// More regions have come into view. Their earlier runs looked like serial code.
void note_late_library();

/// The thread that meets a region calls these two around it, with the threads that it asks for.
[[nodiscard]] bool begin_region(std::uintptr_t address, std::uint32_t threads);
void end_region(bool is_watched);
[[nodiscard]] std::uintptr_t region_address();

[[nodiscard]] bool is_in_region();
[[nodiscard]] bool leads_region();

/// Each thread of a watched region calls the first as it begins. The second ends its part.
void join(std::uint32_t index, std::uint32_t threads);
void leave();

// The rest do nothing on a thread that is in no watched region.

void reach_barrier();
/// The call has turned out to be no barrier for this thread.
void turn_back_from_barrier();
/// The runtime has handed out the loop's iterations.
void end_scheduled_loop();
void pass_barrier(std::uintptr_t address, ring::ConstructKind kind);
/// Threads run tasks while they are in barriers, so those of this region are no waiting.
void note_task();

void ask_for_lock();
void get_lock(std::uintptr_t address, ring::ConstructKind kind);
void release_lock(std::uintptr_t address);

}  // namespace waitline::probe::openmp
