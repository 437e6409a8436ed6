// What it costs this collector to pass on a job's calls.
#pragma once

#include <cstdint>
#include <map>

#include "core/ids.hpp"
#include "core/time.hpp"

namespace waitline {

/// This process's CPU time for each event that it reads, of any job.
class EventPrice {
 public:
  void count(std::uint64_t events) { events_ += events; }
  /// In seconds.
  double at(NodeTime now);

 private:
  std::uint64_t events_ = 0;
  NodeTime since_{};
  Duration cpu_{};
  double price_ = 100e-9;  // until it is measured
};

class CallCost {
 public:
  /// A rank's events so far, whether they were read or not, and its CPU time.
  void add(WorldRank rank, std::uint64_t events, Duration cpu);
  /// Of all events since the last call, as a share of the ranks' CPU time.
  double take(double price, NodeTime now);

 private:
  struct Counts {
    std::uint64_t events = 0;
    Duration cpu{};
  };

  std::map<WorldRank, Counts> so_far_;
  Counts recent_;
  NodeTime taken_{};
};

}  // namespace waitline
