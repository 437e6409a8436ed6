#pragma once

#include <span>

#include "agg/shard_ledger.hpp"
#include "core/event.hpp"

namespace waitline {

/// Sees each event once, on the aggregator that analyses it.
class EventTap {
 public:
  virtual ~EventTap() = default;
  virtual void take(JobKey job, WorldRank rank, std::uint64_t first_position, std::span<const Event> events) = 0;

  /// Whether it wants to see the waits and the paired messages too.
  [[nodiscard]] virtual bool wants_results() const = 0;
  virtual void take_results(JobKey job, std::span<const Located<Wait>> waits, std::span<const Delivery> messages) = 0;
};

}  // namespace waitline
