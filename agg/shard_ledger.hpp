// A ledger while its shard still writes in it. The lists that it adds are handed to the timelines, and never mailed.
#pragma once

#include "agg/ledger.hpp"

namespace waitline {

template <class Value>
struct Located {
  Location location{};
  Value value;
};

/// A message that has met its receive.
struct Delivery {
  WorldRank sender{};
  Location receiver{};
  JobTime sent{};
  JobTime received{};
  std::uint64_t bytes = 0;
};

struct ShardLedger : Ledger {
  using Ledger::book;

  void book(const Wait& wait, Location waiter, SiteId site) {
    if (wait.length <= 0ns) return;
    book(wait.metric, rank_of(waiter), site, wait.length);
    if (is_followed(waiter) || is_traced) waits.push_back({waiter, wait});
  }

  /// Gives what is to be mailed, and begins that anew.
  Ledger take() { return std::exchange<Ledger>(*this, {}); }

  PlainVector<Located<Wait>> waits;
  PlainVector<Located<Meeting>> meetings;
  PlainVector<Dependency> dependencies;
  PlainVector<SlowTransfer> transfers;
  bool is_traced = false;  // then it has the deliveries too, and the waits of locations without a timeline
  std::vector<Delivery> deliveries;
};

}  // namespace waitline
