// Keeps the last seconds of each job's events on one aggregator, in bounded memory.
#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>

#include "core/event.hpp"

namespace waitline {

class FlightRecorder {
 public:
  FlightRecorder(Duration length, std::size_t most_bytes) : length_(length), most_bytes_(most_bytes) {}

  void take(JobKey job, WorldRank rank, std::uint64_t first_position, std::span<const Event> events);
  /// As a part of an archive.
  [[nodiscard]] std::string blocks_of(JobKey job) const;
  void forget(JobKey job);

 private:
  struct Block {
    JobTime until;
    std::string bytes;
  };
  struct Tape {
    std::deque<Block> blocks;
    std::size_t bytes = 0;
  };

  void drop_oldest(Tape& tape);

  Duration length_;
  std::size_t most_bytes_;
  std::map<JobKey, Tape> tapes_;
  std::size_t bytes_ = 0;
};

}  // namespace waitline
