// Says whether a rank's memory keeps growing. What it takes and gives back again does not count.
#pragma once

#include <vector>

#include "core/time.hpp"

namespace waitline {

class MemoryTrend {
 public:
  void add(std::uint64_t bytes, NodeTime now);

  /// The bytes a second by which it has grown all through the latter half of its run. 0 if it has not.
  [[nodiscard]] double rate() const;
  /// It grows, or has begun to. Then it is worth finding out where.
  [[nodiscard]] bool is_suspect() const;

 private:
  /// The least of its readings since the one before.
  struct Floor {
    NodeTime at{};
    std::uint64_t bytes = 0;
  };

  [[nodiscard]] double rate_over(Duration span, double least_growth) const;

  std::vector<Floor> floors_;
  Duration spacing_ = 200ms;
};

}  // namespace waitline
