#include "agg/runtime/checkpoints/checkpoint_file.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstring>

namespace waitline {
namespace {

struct CheckpointHeader {
  std::array<char, 16> magic{"WAITLINE-STATE\n"};
  std::uint64_t checksum = 0;  // XXH64 of all that follows it
  std::uint32_t version = kCheckpointVersion;
  std::uint32_t aggregators = 0;
};
static_assert(sizeof(CheckpointHeader) == 32);

std::uint64_t checksum_of(std::string_view file) {
  file.remove_prefix(offsetof(CheckpointHeader, version));
  return XXH64(file.data(), file.size(), 0);
}

}  // namespace

std::string seal_checkpoint(std::uint32_t aggregators, std::string_view packed_part) {
  const CheckpointHeader header{.aggregators = aggregators};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  const std::uint64_t checksum = checksum_of(bytes.append(packed_part));
  std::memcpy(&bytes[offsetof(CheckpointHeader, checksum)], &checksum, sizeof checksum);
  return bytes;
}

CheckpointFile open_checkpoint(std::string_view bytes) {
  CheckpointHeader header;
  if (bytes.size() < sizeof header) throw std::runtime_error("it is cut short");
  std::memcpy(static_cast<void*>(&header), bytes.data(), sizeof header);
  if (header.magic != CheckpointHeader{}.magic) throw std::runtime_error("it is no checkpoint");
  if (header.checksum != checksum_of(bytes)) throw std::runtime_error("its checksum is wrong");
  if (header.version > kCheckpointVersion) {
    throw NewerCheckpoint("it has version " + std::to_string(header.version) + ", and this release reads up to " +
                          std::to_string(kCheckpointVersion));
  }
  if (header.aggregators == 0 || header.aggregators > kMaxAggregators)
    throw std::runtime_error("its number of aggregators is out of range");
  return {header.aggregators, load_part(bytes.substr(sizeof header), header.version)};
}

}  // namespace waitline
