#include "daemon/storage/archives/flight_recorder.hpp"

#include <algorithm>

#include "daemon/storage/archives/event_blocks.hpp"

namespace waitline {
namespace {

/// A block's place in its tape, and what the allocator adds.
constexpr std::size_t kBytesPerBlock = 64;

}  // namespace

void FlightRecorder::take(JobKey job, WorldRank rank, std::uint64_t first_position, std::span<const Event> events) {
  Tape& tape = tapes_[job];
  Block& block = tape.blocks.emplace_back(Block{std::ranges::max(events, {}, &Event::exit).exit});
  append_block(block.bytes, rank, first_position, events);
  block.bytes.shrink_to_fit();
  tape.bytes += kBytesPerBlock + block.bytes.size();
  bytes_ += kBytesPerBlock + block.bytes.size();

  // The seconds count back from the last event, so a job that hangs keeps what led there.
  for (const JobTime oldest = block.until - length_; tape.blocks.front().until < oldest;) drop_oldest(tape);
  while (bytes_ > most_bytes_)
    drop_oldest(std::ranges::max_element(tapes_, {}, [](const auto& entry) { return entry.second.bytes; })->second);
}

void FlightRecorder::drop_oldest(Tape& tape) {
  const std::size_t bytes = kBytesPerBlock + tape.blocks.front().bytes.size();
  tape.bytes -= bytes;
  bytes_ -= bytes;
  tape.blocks.pop_front();
}

std::string FlightRecorder::blocks_of(JobKey job) const {
  std::string bytes;
  if (const auto tape = tapes_.find(job); tape != tapes_.end()) {
    bytes.reserve(tape->second.bytes);
    for (const Block& block : tape->second.blocks) bytes += block.bytes;
  }
  return bytes;
}

void FlightRecorder::forget(JobKey job) {
  if (const auto tape = tapes_.extract(job)) bytes_ -= tape.mapped().bytes;
}

}  // namespace waitline
