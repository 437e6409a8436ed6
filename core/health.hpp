// How Waitline itself is doing.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/time.hpp"

namespace waitline {

/// Frames that the aggregators did not accept, by cause.
struct RefusedFrames {
  std::uint64_t malformed = 0;
  std::uint64_t oversized = 0;
  std::uint64_t wrong_version = 0;
  std::uint64_t over_limit = 0;
  std::uint64_t unknown_key = 0;  // connections, which never got as far as a frame

  RefusedFrames& operator+=(const RefusedFrames& other) {
    malformed += other.malformed;
    oversized += other.oversized;
    wrong_version += other.wrong_version;
    over_limit += other.over_limit;
    unknown_key += other.unknown_key;
    return *this;
  }
  template <class Archive>
  void serialize(Archive& archive) {
    archive(malformed, oversized, wrong_version, over_limit, unknown_key);
  }
};

/// One aggregator's, since it started.
struct ProcessUsage {
  Duration cpu{};
  std::uint64_t memory = 0;
  std::uint64_t received_bytes = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(cpu, memory, received_bytes);
  }
};

struct FailedWrites {
  std::uint64_t checkpoints = 0;
  std::uint64_t archives = 0;
  std::uint64_t reports = 0;
  std::uint64_t index = 0;
};

struct Health {
  RefusedFrames refused;
  std::vector<ProcessUsage> aggregators;
  std::size_t collectors = 0;                            // that answer
  std::vector<std::pair<std::string, Duration>> silent;  // the others, by node
  std::uint64_t checkpoints = 0;
  FailedWrites failed_writes;
};

}  // namespace waitline
