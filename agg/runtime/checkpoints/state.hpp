// The analysis's state as bytes, in the schema of state.capnp.
#pragma once

#include "agg/cluster/aggregator.hpp"

namespace waitline {

/// One aggregator's part of a checkpoint.
struct SavedPart {
  JobRecords jobs;  // only aggregator 0 has any
  SavedShards shards;
};

std::string store_part(const JobRecords& jobs, Aggregator& aggregator);
std::string store_rank(RankState& rank);

/// These throw std::runtime_error if the bytes are not whole.
SavedPart load_part(std::string_view bytes, std::uint32_t version);
MovedRank load_rank(std::string_view bytes);

}  // namespace waitline
