// A plan gives each rank of a job to one aggregator.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ids.hpp"

namespace waitline {

/// Tells plans apart, also across a restart of the aggregators.
struct PlanStamp {
  std::uint64_t instance = 0;
  std::uint32_t epoch = 0;

  bool operator==(const PlanStamp&) const = default;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(instance, epoch);
  }
};

using Owners = std::vector<AggregatorRank>;

struct Plan {
  JobKey job{};
  PlanStamp stamp;
  Owners owners;

  [[nodiscard]] AggregatorRank owner(WorldRank rank) const { return owners[raw(rank)]; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(job, stamp, owners);
  }
};

/// Consecutive ranks together, in parts of equal size.
inline Owners block_owners(std::uint32_t ranks, std::uint32_t aggregators) {
  Owners owners(ranks);
  for (std::uint64_t rank = 0; rank < ranks; ++rank) {
    owners[rank] = AggregatorRank{static_cast<std::uint32_t>(rank * aggregators / ranks)};
  }
  return owners;
}

}  // namespace waitline
