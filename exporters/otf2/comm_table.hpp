// The communicators of an archive. Their members are gathered from all ranks' events before any is written.
#pragma once

#include <unordered_map>
#include <vector>

#include "core/event.hpp"

namespace waitline {

class CommTable {
 public:
  explicit CommTable(std::uint32_t ranks) : ranks_(ranks) {}

  void learn(WorldRank rank, const Event& event);

  struct Peer {
    std::uint32_t comm;
    std::uint32_t rank;  // within it
  };
  /// A communicator of which some member is unknown, as in a recording, is defined with all ranks.
  Peer of_message(const Envelope& envelope);
  std::uint32_t of_collective(std::uint64_t id);

  /// By number. Empty for all ranks.
  [[nodiscard]] const std::vector<std::vector<std::uint64_t>>& members() const { return members_; }

 private:
  struct Known {
    std::uint32_t size = 0;
    std::unordered_map<std::uint32_t, std::uint32_t> places;  // by world rank
  };

  void add(std::uint64_t id, std::uint32_t size, CommRank place, WorldRank rank);

  std::uint32_t ranks_;
  std::unordered_map<std::uint64_t, Known> known_;
  std::unordered_map<std::uint32_t, std::uint64_t> by_short_id_;
  std::unordered_map<std::uint64_t, std::uint32_t> numbers_{{kWorldComm, 0}};
  std::unordered_map<std::uint32_t, std::uint32_t> of_all_ranks_{{short_id(kWorldComm), 0}};
  std::vector<std::vector<std::uint64_t>> members_{1};
};

}  // namespace waitline
