#include "exporters/otf2/comm_table.hpp"

namespace waitline {

void CommTable::add(std::uint64_t id, std::uint32_t size, CommRank place, WorldRank rank) {
  if (id == kWorldComm || size > ranks_ || raw(place) >= size) return;
  Known& known = known_.try_emplace(id, Known{size}).first->second;
  if (known.size == size) known.places[raw(rank)] = raw(place);
  by_short_id_.try_emplace(short_id(id), id);
}

void CommTable::learn(WorldRank rank, const Event& event) {
  if (event.kind != EventKind::kCollective) return;
  const CollectivePart& part = event.collective;
  if (event.has(kNonblocking)) {
    const std::uint64_t comm = part.detail.as<CollectiveDetail::Started<Duration>>().comm;
    if (event.has(kHasDetails)) add(comm, part.size, part.member, rank);
    return;
  }
  add(part.comm, part.size, part.member, rank);
  if (event.role != Role::kSetup || !event.has(kHasDetails)) return;
  const auto made = part.detail.as<CollectiveDetail::NewComm>();
  add(made.id, made.members, made.place, rank);
}

std::uint32_t CommTable::of_collective(std::uint64_t id) {
  const auto [entry, is_new] = numbers_.try_emplace(id, members_.size());
  if (!is_new) return entry->second;
  const Known& known = known_[id];
  std::vector<std::uint64_t>& members = members_.emplace_back(known.size);
  for (const auto& [rank, place] : known.places) members[place] = rank;
  return entry->second;
}

CommTable::Peer CommTable::of_message(const Envelope& envelope) {
  if (const auto id = by_short_id_.find(envelope.comm); id != by_short_id_.end()) {
    const Known& known = known_.at(id->second);
    const auto place = known.places.find(raw(envelope.peer));
    if (known.places.size() == known.size && place != known.places.end())
      return {of_collective(id->second), place->second};
  }
  const auto [entry, is_new] = of_all_ranks_.try_emplace(envelope.comm, members_.size());
  if (is_new) members_.emplace_back();
  return {entry->second, raw(envelope.peer)};
}

}  // namespace waitline
