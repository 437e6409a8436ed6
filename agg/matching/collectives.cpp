#include "agg/matching/collectives.hpp"

namespace waitline {

void Collectives::add(const CollectiveEntry& entry, ShardLedger& ledger) {
  if (entry.size < 2) return;
  const auto operation = operations_.try_emplace(entry.operation).first;
  auto& [entries, contributed] = operation->second;
  if (entries.empty()) entries.reserve(std::min(entry.size, 4U));
  if (entries.size() == contributed) changed_.push_back(entry.operation);
  entries.push_back(entry);
  ++entries_;
  // Once a home has heard of an operation, only the home closes it or any later one, which keeps them in order.
  if (entries.size() < entry.size || contributed > 0) return;
  const auto oldest = operations_.lower_bound({entry.operation.comm, 0});
  if (oldest->second.contributed > 0) return;
  CollectiveSummary summary;
  for (const CollectiveEntry& member : entries) summary.add(member);
  summary.close();
  close(operation, summary, ledger);
}

std::vector<Contribution> Collectives::contribute() {
  std::ranges::sort(changed_);
  std::vector<Contribution> parts;
  for (const OperationId id : changed_) {
    const auto operation = operations_.find(id);
    if (operation == operations_.end()) continue;
    auto& [entries, contributed] = operation->second;
    if (contributed == entries.size()) continue;
    parts.push_back({.operation = id});
    for (; contributed < entries.size(); ++contributed) parts.back().summary.add(entries[contributed]);
  }
  changed_.clear();
  return parts;
}

void Collectives::close(const Contribution& whole, ShardLedger& ledger) {
  if (const auto operation = operations_.find(whole.operation); operation != operations_.end()) {
    close(operation, whole.summary, ledger);
  }
}

void Collectives::close(Operations::iterator operation, const CollectiveSummary& summary, ShardLedger& ledger) {
  // Every member has passed the earlier operations on this communicator, so those still open have lost an entry.
  for (auto lost = operations_.lower_bound({operation->first.comm, 0}); lost != operation;) {
    ledger.losses.incomplete += lost->second.entries.size();
    entries_ -= lost->second.entries.size();
    lost = operations_.erase(lost);
  }
  for (const CollectiveEntry& entry : operation->second.entries) summary.book(entry, ledger);
  entries_ -= operation->second.entries.size();
  operations_.erase(operation);
}

std::vector<CollectiveEntry> Collectives::entries() const {
  std::vector<CollectiveEntry> taken;
  for (const auto& [id, operation] : operations_) {
    taken.insert(taken.end(), operation.entries.begin(), operation.entries.end());
  }
  return taken;
}

std::vector<CollectiveEntry> Collectives::take_entries() { return std::exchange(*this, {}).entries(); }

void Collectives::abandon(ShardLedger& ledger) {
  ledger.losses.incomplete += entries_;
  *this = {};
}

}  // namespace waitline
