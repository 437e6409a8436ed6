// Estimates the calls in a pause: they are taken to go on as in the stretch before it.
#pragma once

#include <map>
#include <optional>

#include "agg/budget/budget.hpp"
#include "agg/ledger.hpp"

namespace waitline {

class Extrapolation {
 public:
  void add(const Ledger& ledger, std::uint32_t ranks);
  /// Call it after each window. Returns the estimate for the time that a pause has taken since the last one.
  std::optional<Ledger> advance(const Budget& budget, JobTime horizon, std::uint32_t ranks, std::uint32_t level);
  /// After the last window, to take less memory.
  void close() {
    open_.reset();
    closed_.reset();
  }

  /// So far, in all pauses.
  [[nodiscard]] Duration paused() const { return paused_; }

 private:
  friend struct StateMap;

  struct Sums {
    JobTime from{};
    Ledger ledger;
    std::map<std::pair<std::uint32_t, std::uint32_t>, Edge> edges;  // by their ends' groups
    std::vector<HistoryCell> groups;
  };

  std::optional<Sums> open_;    // of the stretch that is being analysed
  std::optional<Sums> closed_;  // of the one before `pause_`
  Pause pause_;
  JobTime estimated_until_{};
  Duration paused_{};
};

}  // namespace waitline
