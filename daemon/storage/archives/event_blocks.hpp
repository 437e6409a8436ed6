// The parts that an archive is made from. Each aggregator writes a file of blocks, and a block has consecutive events
// of one rank. The last block may be cut short by a crash, and after one a block may repeat what another file has.
#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include "core/event.hpp"
#include "os/file_descriptor.hpp"

namespace waitline {

void append_block(std::string& bytes, WorldRank rank, std::uint64_t first_position, std::span<const Event> events);

/// Throws std::runtime_error, with the cause.
class BlockReader {
 public:
  /// Gets each event once. Where some are missing, it first gets a gap at no position.
  using Visit = std::function<void(WorldRank, std::uint64_t position, const Event&)>;
  static constexpr std::uint64_t kNoPosition = UINT64_MAX;

  BlockReader(const std::vector<std::filesystem::path>& files, std::uint32_t ranks);

  /// The ranks take turns, about in the order of time.
  void read_all(const Visit& visit) const;
  void read_rank(WorldRank rank, const Visit& visit) const;

 private:
  struct Block {
    std::uint64_t position;
    std::uint64_t offset;
    JobTime time;
    std::uint32_t file;
  };

  void index(std::uint32_t file);
  void read(WorldRank rank, const Block& block, std::uint64_t& next_position, const Visit& visit) const;

  std::vector<FileDescriptor> files_;
  std::vector<std::vector<Block>> by_rank_;
  std::size_t blocks_ = 0;
};

}  // namespace waitline
