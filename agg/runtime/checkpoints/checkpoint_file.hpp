// One aggregator's file of a checkpoint: a header with a version and a checksum, and then a Part of state.capnp.
#pragma once

#include <stdexcept>

#include "agg/runtime/checkpoints/state.hpp"

namespace waitline {

/// A field that is added to the schema needs no new version, unless an older release must not go on without it.
inline constexpr std::uint32_t kCheckpointVersion = 3;

/// Such a file is not damaged, and must not be set aside.
class NewerCheckpoint : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct CheckpointFile {
  std::uint32_t aggregators = 0;  // that wrote this checkpoint together
  SavedPart part;
};

std::string seal_checkpoint(std::uint32_t aggregators, std::string_view packed_part);
/// Throws std::runtime_error, with the cause.
CheckpointFile open_checkpoint(std::string_view bytes);

}  // namespace waitline
