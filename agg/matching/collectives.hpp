// Keeps one aggregator's entries into collectives until all members are known.
//
// An operation whose members are all here closes at once. For any other, each aggregator sends a summary of its new
// entries to the communicator's home, which merges them and sends the whole back.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "agg/waits/collective_summary.hpp"

namespace waitline {

struct Contribution {
  OperationId operation;
  CollectiveSummary summary;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(operation, summary);
  }
};

class Collectives {
 public:
  void add(const CollectiveEntry& entry, ShardLedger& ledger);

  /// Summaries of the entries that no home has heard of.
  std::vector<Contribution> contribute();
  /// Instead of contribute(), where there is no other aggregator.
  void keep_local() { changed_.clear(); }
  /// At the home: merges a summary, and calls `reply(aggregator, whole)` for each contributor once it is complete.
  template <class Reply>
  void combine(AggregatorRank from, const Contribution& part, Reply reply) {
    const auto gathering = gatherings_.try_emplace(part.operation).first;
    auto& [summary, contributors] = gathering->second;
    summary.merge(part.summary);
    if (std::ranges::find(contributors, from) == contributors.end()) contributors.push_back(from);
    if (!summary.complete()) return;
    summary.close();
    for (const AggregatorRank contributor : contributors) reply(contributor, Contribution{part.operation, summary});
    gatherings_.erase(gatherings_.lower_bound({part.operation.comm, 0}), std::next(gathering));
  }
  void close(const Contribution& whole, ShardLedger& ledger);

  [[nodiscard]] std::vector<CollectiveEntry> entries() const;
  /// Hands out every entry, and forgets what homes were told. For a change of plan.
  std::vector<CollectiveEntry> take_entries();
  /// Gives up every open operation.
  void abandon(ShardLedger& ledger);

  [[nodiscard]] std::size_t pending() const { return entries_ + gatherings_.size(); }

 private:
  struct Operation {
    std::vector<CollectiveEntry> entries;
    std::size_t contributed = 0;
  };
  struct Gathering {
    CollectiveSummary summary;
    std::vector<AggregatorRank> contributors;
  };
  using Operations = std::map<OperationId, Operation>;

  void close(Operations::iterator operation, const CollectiveSummary& summary, ShardLedger& ledger);

  Operations operations_;
  std::vector<OperationId> changed_;  // those with entries that are not contributed, and some that have closed
  std::map<OperationId, Gathering> gatherings_;
  std::size_t entries_ = 0;
};

}  // namespace waitline
