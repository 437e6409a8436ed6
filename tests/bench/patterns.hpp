// Communication patterns for synthetic jobs. They are in terms of places; a Layout says which rank is where.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/ids.hpp"
#include "core/time.hpp"

namespace waitline::test {

/// One step of a job: who sends to whom, and how late each starts.
struct Step {
  std::vector<std::vector<WorldRank>> sends_to;
  std::vector<std::vector<WorldRank>> receives_from;
  std::vector<Duration> lateness;
};

class Layout {
 public:
  Layout(std::uint32_t ranks, bool shuffled) : rank_at_(ranks) {
    std::iota(rank_at_.begin(), rank_at_.end(), 0);
    if (shuffled) std::ranges::shuffle(rank_at_, std::mt19937(7));
  }

  /// Only "all-to-all" changes with `number`: it is a pairwise exchange, with one partner a step.
  [[nodiscard]] Step step(const std::string& pattern, std::uint64_t number) const {
    const auto size = static_cast<std::uint32_t>(rank_at_.size());
    Step step{std::vector<std::vector<WorldRank>>(size), std::vector<std::vector<WorldRank>>(size),
              std::vector<Duration>(size)};
    const auto send = [&](std::uint32_t from, std::uint64_t to) {
      if (to >= size) return;
      step.sends_to[rank_at_[from]].push_back(WorldRank{rank_at_[to]});
      step.receives_from[rank_at_[to]].push_back(WorldRank{rank_at_[from]});
    };
    const auto edge = static_cast<std::uint32_t>(std::ceil(std::cbrt(size) - 1e-9));
    const auto width = static_cast<std::uint32_t>(std::ceil(std::sqrt(size)));
    for (std::uint32_t place = 0; place < size; ++place) {
      step.lateness[rank_at_[place]] = place % 7 == 0 ? 100us : 0us;
      if (pattern == "stencil") {
        for (const std::uint32_t stride : {1U, edge, edge * edge}) {
          if (place / stride % edge > 0) send(place, place - stride);
          if (place / stride % edge < edge - 1) send(place, place + stride);
        }
      } else if (pattern == "wavefront") {
        if (place % width < width - 1) send(place, place + 1);
        send(place, place + width);
      } else if (pattern == "master") {
        if (place > 0) send(0, place);
        if (place > 0) send(place, 0);
      } else if (pattern == "all-to-all") {
        send(place, (place + 1 + number % std::max(size - 1, 1U)) % size);
      } else {
        throw std::invalid_argument("no such pattern: " + pattern);
      }
    }
    return step;
  }

 private:
  std::vector<std::uint32_t> rank_at_;
};

}  // namespace waitline::test
