// The clocks that a probe stamps its records with.
#pragma once

#include <cstdint>
#include <ctime>

#include "core/ids.hpp"
#include "core/time.hpp"

namespace waitline {

enum class TickSource : std::uint8_t { kMonotonic, kCycleCounter };

inline Ticks read_ticks([[maybe_unused]] TickSource source) {
#if defined(__x86_64__)
  if (source == TickSource::kCycleCounter) [[likely]]
    return Ticks{__builtin_ia32_rdtsc()};
#endif
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return Ticks{static_cast<std::uint64_t>(now.tv_sec) * 1'000'000'000U + static_cast<std::uint64_t>(now.tv_nsec)};
}

/// Slower: it first lets all earlier instructions finish.
inline Ticks read_ticks_in_order(TickSource source) {
#if defined(__x86_64__)
  __builtin_ia32_lfence();
#endif
  return read_ticks(source);
}

}  // namespace waitline
