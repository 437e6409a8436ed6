#pragma once

#include <span>

#include "core/event.hpp"

namespace waitline {

/// Sees each event once, on the aggregator that analyses it.
class EventTap {
 public:
  virtual ~EventTap() = default;
  virtual void take(JobKey job, WorldRank rank, std::uint64_t first_position, std::span<const Event> events) = 0;
};

}  // namespace waitline
