// The clock and the randomness that the roles with sockets need, and the analysis must not use.
#pragma once

#include <random>

#include "core/time.hpp"

namespace waitline {

inline NodeTime node_now() { return std::chrono::steady_clock::now(); }

inline std::uint64_t random_id() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1)(device);
}

}  // namespace waitline
