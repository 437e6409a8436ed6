// Threads are ready to run but get no CPU: a library's threads crowd them, or other processes do.
#pragma once

#include "collectors/node/holdups/books.hpp"

namespace waitline {

class ShortOfCpu {
 public:
  void judge(const Moment& moment, Books& books);

 private:
  /// The system's own work and a brief neighbour take less.
  static constexpr double kLeastShare = 0.25;
  /// On a shared machine, others take the cores for a second now and then, and nobody can act on that.
  static constexpr Duration kNeighboursJudgedOver = 6s;

  Gate beside_library_{kLeastShare};
  Gate beside_others_{kLeastShare, kNeighboursJudgedOver};
  std::string neighbours_;
  NodeTime next_search_{};
  std::uint32_t short_looks_ = 0;  // in a row
};

}  // namespace waitline
