// Hashes that give the same value in every process and on every node.
#pragma once

#include <cstdint>
#include <string_view>

namespace waitline {

constexpr std::uint64_t mix(std::uint64_t value) {
  value = (value ^ (value >> 32U)) * 0xd6e8feb86659fd93ULL;
  value = (value ^ (value >> 32U)) * 0xd6e8feb86659fd93ULL;
  return value ^ (value >> 32U);
}

constexpr std::uint64_t combine(std::uint64_t seed, std::uint64_t value) {
  return mix(seed * 0x9e3779b97f4a7c15ULL + value + 1);
}

constexpr std::uint64_t combine(std::uint64_t seed, std::string_view text) {
  for (const char letter : text) seed = (seed ^ static_cast<unsigned char>(letter)) * 0x100000001b3ULL;
  return combine(seed, text.size());
}

}  // namespace waitline
