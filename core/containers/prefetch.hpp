#pragma once

#include <algorithm>
#include <cstddef>

namespace waitline {

/// Fetches an array's first few kilobytes all at once. Misses that overlap cost a fraction of misses in a row.
/// It reads them, since the processor drops hints when many come together.
template <class Value>
void prefetch_start(const Value* values, std::size_t count) {
  constexpr std::size_t kLine = 64;
  const std::size_t bytes = std::min(count * sizeof(Value), 48 * kLine);
  const auto* memory = reinterpret_cast<const volatile char*>(values);
  for (std::size_t offset = 0; offset < bytes; offset += kLine) static_cast<void>(memory[offset]);
  if (bytes > 0) static_cast<void>(memory[bytes - 1]);
}

}  // namespace waitline
