#pragma once

#include <algorithm>
#include <cstddef>

namespace waitline {

/// Asks for an array's first few kilobytes all at once. Misses that overlap cost a fraction of misses in a row.
template <class Value>
void prefetch_start(const Value* values, std::size_t count) {
  constexpr std::size_t kLine = 64;
  asm volatile("");  // or GCC takes a function that only prefetches for one without effect, and drops its calls
  const std::size_t bytes = std::min(count * sizeof(Value), 48 * kLine);
  for (std::size_t offset = 0; offset < bytes; offset += kLine)
    __builtin_prefetch(reinterpret_cast<const char*>(values) + offset);
}

}  // namespace waitline
