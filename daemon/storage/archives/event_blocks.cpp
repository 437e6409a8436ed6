#include "daemon/storage/archives/event_blocks.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <queue>

#include "core/limits.hpp"
#include "os/whole_file.hpp"
#include "wire/codec/event_codec.hpp"

namespace waitline {
namespace {

/// Their index then takes half a gigabyte.
constexpr std::size_t kMaxBlocks = 1U << 24U;

struct BlockHead {
  std::uint32_t version = 1;
  WorldRank rank{};
  std::uint64_t position = 0;
  JobTime time{};
  std::uint32_t events = 0;
  std::uint32_t bytes = 0;
};

bool read_at(const FileDescriptor& file, void* data, std::size_t size, std::uint64_t offset) {
  return pread(file.get(), data, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
}

}  // namespace

void append_block(std::string& bytes, WorldRank rank, std::uint64_t first_position, std::span<const Event> events) {
  BlockHead head{.rank = rank,
                 .position = first_position,
                 .time = events.front().exit,
                 .events = static_cast<std::uint32_t>(events.size())};
  const std::size_t start = bytes.size();
  bytes.resize(start + sizeof head);
  EventCodec().pack(events, bytes);
  head.bytes = static_cast<std::uint32_t>(bytes.size() - start - sizeof head);
  std::memcpy(&bytes[start], &head, sizeof head);
}

BlockReader::BlockReader(const std::vector<std::filesystem::path>& files, std::uint32_t ranks) : by_rank_(ranks) {
  for (const std::filesystem::path& name : files) {
    if (!files_.emplace_back(open(name.c_str(), O_RDONLY | O_CLOEXEC))) fail_on_file("read", name, errno);
    index(static_cast<std::uint32_t>(files_.size() - 1));
  }
  for (std::vector<Block>& blocks : by_rank_) std::ranges::stable_sort(blocks, {}, &Block::position);
}

void BlockReader::index(std::uint32_t file) {
  const auto length = static_cast<std::uint64_t>(lseek(files_[file].get(), 0, SEEK_END));
  BlockHead head;
  for (std::uint64_t offset = 0; read_at(files_[file], &head, sizeof head, offset);
       offset += sizeof head + head.bytes) {
    if (head.version != BlockHead{}.version || raw(head.rank) >= by_rank_.size() || head.bytes > 4 * kMaxFrameBytes ||
        offset + sizeof head + head.bytes > length)
      return;
    if (++blocks_ > kMaxBlocks)
      throw std::runtime_error("the job is too long for one archive; use the flight recorder");
    by_rank_[raw(head.rank)].push_back({head.position, offset, head.time, file});
  }
}

void BlockReader::read(WorldRank rank, const Block& block, std::uint64_t& next_position, const Visit& visit) const {
  BlockHead head;
  std::string bytes;
  if (read_at(files_[block.file], &head, sizeof head, block.offset)) bytes.resize(head.bytes);
  if (bytes.empty() || !read_at(files_[block.file], bytes.data(), bytes.size(), block.offset + sizeof head))
    throw std::runtime_error("a part of the archive can no longer be read");

  if (block.position > next_position) visit(rank, kNoPosition, {.kind = EventKind::kGap});
  std::string_view packed = bytes;
  std::uint64_t position = block.position;
  for (const Event& event : EventCodec().unpack(packed, head.events)) {
    if (position >= next_position) visit(rank, position, event);
    ++position;
  }
  next_position = std::max(next_position, position);
}

void BlockReader::read_rank(WorldRank rank, const Visit& visit) const {
  std::uint64_t next_position = 0;
  for (const Block& block : by_rank_[raw(rank)]) read(rank, block, next_position, visit);
}

void BlockReader::read_all(const Visit& visit) const {
  using Turn = std::tuple<JobTime, std::uint32_t, std::size_t>;  // its rank, and its place among that rank's blocks
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  for (std::uint32_t rank = 0; rank < by_rank_.size(); ++rank) {
    if (!by_rank_[rank].empty()) turns.emplace(by_rank_[rank].front().time, rank, 0);
  }
  for (std::vector<std::uint64_t> next_positions(by_rank_.size()); !turns.empty();) {
    const auto [time, rank, place] = turns.top();
    turns.pop();
    read(WorldRank{rank}, by_rank_[rank][place], next_positions[rank], visit);
    if (place + 1 < by_rank_[rank].size()) turns.emplace(by_rank_[rank][place + 1].time, rank, place + 1);
  }
}

}  // namespace waitline
