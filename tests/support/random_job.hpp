#pragma once

#include <random>

#include "tests/support/timeline.hpp"

namespace waitline::test {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(engine_() % bound); }
  bool one_in(std::size_t count) { return below(count) == 0; }

  template <class Value>
  void shuffle(std::vector<Value>& values) {
    for (std::size_t left = values.size(); left > 1; --left) std::swap(values[left - 1], values[below(left)]);
  }

 private:
  std::mt19937_64 engine_;  // its output, unlike a distribution's, is the same everywhere
};

/// Every send has its receive. It has wildcards, probes, cancelled receives, late and shuffled completions,
/// collectives on shuffled subsets, and many equal times.
Timeline random_job(Dice& dice, std::uint32_t ranks, std::uint32_t rounds);

}  // namespace waitline::test
