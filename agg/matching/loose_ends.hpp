// Finds the halves and collective calls of a job whose partners are missing, as at the edges of a recording or of a
// gap. An archive pairs by order alone, so one that held them would be paired wrongly.
#pragma once

#include <map>
#include <set>
#include <span>

#include "agg/matching/link.hpp"
#include "agg/waits/collective_summary.hpp"

namespace waitline {

class LooseEnds {
 public:
  /// Takes each rank's events in order. It needs little memory if the ranks take turns.
  void add(WorldRank rank, std::uint64_t position, const Event& event);
  /// Call it once, before contains().
  void finish();
  /// Of a receive that was held, it is the position of the event that completed it.
  [[nodiscard]] bool contains(WorldRank rank, std::uint64_t position) const {
    return loose_.contains({rank, position});
  }

 private:
  using Place = std::pair<WorldRank, std::uint64_t>;
  struct Outcome;
  /// A rank's receives since its last gap.
  struct Posts {
    JobTime known_since{};
    std::set<std::uint32_t> open;  // posted or held, by request
  };

  void give_up_held(WorldRank rank);

  std::map<std::pair<WorldRank, WorldRank>, Link> links_;
  std::map<std::pair<WorldRank, std::uint32_t>, std::uint64_t> held_;  // by request
  std::map<OperationId, std::vector<Place>> operations_;
  std::map<WorldRank, Posts> posts_;
  std::set<Place> loose_;
};

}  // namespace waitline
