// The cells of a history in a quarter of their size: most times in them are zero or short.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "core/overview.hpp"

namespace waitline {

class PackedCells {
 public:
  explicit PackedCells(const std::vector<HistoryCell>& cells = {}) {
    for (const HistoryCell& cell : cells) {
      for (std::uint64_t word : std::bit_cast<Words>(cell)) {
        for (; word >= kMore; word /= kMore) digits_.push_back(static_cast<std::uint8_t>(word | kMore));
        digits_.push_back(static_cast<std::uint8_t>(word));
      }
    }
    digits_.shrink_to_fit();
  }

  [[nodiscard]] bool empty() const { return digits_.empty(); }

  [[nodiscard]] std::vector<HistoryCell> unpack() const {
    std::vector<HistoryCell> cells;
    for (auto digit = digits_.begin(); digit != digits_.end();) {
      Words words{};
      for (std::uint64_t& word : words) {
        std::uint64_t weight = 1;
        for (; *digit >= kMore; weight *= kMore) word += (*digit++ - kMore) * weight;
        word += *digit++ * weight;
      }
      cells.push_back(std::bit_cast<HistoryCell>(words));
    }
    return cells;
  }

 private:
  using Words = std::array<std::uint64_t, sizeof(HistoryCell) / sizeof(std::uint64_t)>;
  static constexpr std::uint64_t kMore = 128;

  std::vector<std::uint8_t> digits_;
};

}  // namespace waitline
