// A trace in Perfetto's own format, which is a list of packets that need not be in the order of time. So each
// aggregator can write a part of it. The head goes before all parts, and gives their sites names.
#pragma once

#include <bitset>
#include <map>
#include <span>

#include "core/event.hpp"
#include "core/location.hpp"
#include "core/report.hpp"

namespace waitline::perfetto {

/// It stands near the start of every trace.
inline constexpr std::string_view kMark = "Waitline job ";

/// With the tracks of the ranks, and the findings.
std::string head_of(const JobReport& report);

class Part {
 public:
  /// No other part of the trace may have the same seed.
  explicit Part(std::uint64_t seed) : next_flow_(seed) {}

  void add_events(WorldRank rank, std::span<const Event> events);
  void add_wait(Location waiter, JobTime begin, Duration length, Metric metric, WorldRank culprit);
  void add_message(WorldRank sender, JobTime sent, Location receiver, JobTime received, std::uint64_t size);

  std::string bytes;  // the caller takes them away

 private:
  void declare(Location location);

  std::uint64_t next_flow_;
  std::map<WorldRank, std::bitset<256>> threads_;
  std::map<WorldRank, Event> regions_;  // the one that each rank is in
};

}  // namespace waitline::perfetto
