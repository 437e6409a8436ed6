#include "collectors/mpi/communicators.hpp"

#include <algorithm>
#include <cstdlib>

namespace waitline::probe::inline WAITLINE_MPI_FAMILY {
namespace {

constexpr int kSamples = 256;

}  // namespace

Communicators::Communicators(const Library& library) : library_(library) {
  int size = 0;
  library.comm_size(library.world, &size);
  world_size_ = static_cast<std::uint32_t>(size);
  library.comm_group(library.world, &world_group_);
  world_ = add(library.world, library.world, kWorldComm);
  add(library.self, library.self, combine(hash_members(library.self, 1), "self"));
  MPI_Comm parent = library.null_comm;
  library.comm_parent(&parent);
  assemble(parent);
}

bool Communicators::has_stranger(MPI_Group group, int size) {
  // Asking for every member is slow. A job meets strangers first as a whole side of an inter-communicator.
  const int stride = has_met_strangers_ || is_injected ? 1 : std::max(size - 1, 1);
  bool found = static_cast<std::uint32_t>(size) > world_size_;
  for (int rank = 0; rank < size && !found; rank += stride) found = translate(group, rank) == kNoRank;
  has_met_strangers_ = has_met_strangers_ || found;
  return found;
}

WorldRank Communicators::translate(MPI_Group group, int rank) const {
  int world_rank = MPI_UNDEFINED;
  library_.translate_ranks(group, 1, &rank, world_group_, &world_rank);
  return world_rank < 0 ? kNoRank : WorldRank{static_cast<std::uint32_t>(world_rank)};
}

std::uint64_t Communicators::hash_members(MPI_Comm handle, int samples) const {
  const auto hash_group = [&](decltype(library_.comm_group) get_group) {
    MPI_Group group{};
    int size = 0;
    get_group(handle, &group);
    library_.group_size(group, &size);
    auto hash = static_cast<std::uint64_t>(size);
    const int stride = (size + samples - 1) / samples;
    for (int rank = 0; rank < size; rank += stride) hash = combine(hash, raw(translate(group, rank)));
    library_.group_free(&group);
    return hash;
  };
  int inter = 0;
  library_.comm_test_inter(handle, &inter);
  // A sum, since each side of an inter-communicator sees the two groups the other way round.
  return hash_group(library_.comm_group) + (inter != 0 ? hash_group(library_.comm_remote_group) : 0);
}

Communicator* Communicators::add(Handle handle, MPI_Comm model, std::uint64_t id) {
  forget(handle);
  int inter = 0;
  int member = 0;
  int size = 0;
  MPI_Group peers{};
  library_.comm_test_inter(model, &inter);
  library_.comm_rank(model, &member);
  (inter != 0 ? library_.comm_remote_group : library_.comm_group)(model, &peers);
  library_.group_size(peers, &size);
  const auto count = static_cast<std::uint32_t>(size);
  const bool is_world = peers == world_group_;
  bool reaches_other_job = !is_world && has_stranger(peers, size);
  int own_side = 0;
  bool comes_second = false;
  if (inter != 0) {
    MPI_Group own{};
    library_.comm_group(model, &own);
    library_.group_size(own, &own_side);
    reaches_other_job = reaches_other_job || has_stranger(own, own_side);
    comes_second = translate(peers, 0) < translate(own, 0);
    library_.group_free(&own);
  }

  void* memory = std::calloc(1, sizeof(Communicator) + (is_world ? 0 : count * sizeof(std::uint32_t)));
  Communicator** entry = memory == nullptr ? nullptr : by_handle_.try_emplace(key_of(handle));
  if (entry == nullptr) {
    std::free(memory);
    library_.group_free(&peers);
    return nullptr;
  }
  auto* comm = static_cast<Communicator*>(memory);
  *comm = {.id = id,
           .peers = peers,
           .peer_count = count,
           .member = CommRank{static_cast<std::uint32_t>(member)},
           .is_world = is_world,
           .is_inter = inter != 0,
           .reaches_other_job = reaches_other_job,
           .members = count + static_cast<std::uint32_t>(own_side),
           .place = CommRank{static_cast<std::uint32_t>(member) + (comes_second ? count : 0)},
           .users = 1,
           .world_rank = reinterpret_cast<std::uint32_t*>(comm + 1)};
  return *entry = comm;
}

Communicator* Communicators::derive(MPI_Comm parent, MPI_Comm handle, MPI_Comm model) {
  Communicator* known_parent = find(parent);
  forget(handle);
  if (known_parent == nullptr || is_injected) return nullptr;
  const std::uint64_t creation = combine(known_parent->id, known_parent->derived++);
  // The communicators of one creation share no member, so their first ones tell them apart.
  return handle != library_.null_comm ? add(handle, model, combine(creation, hash_members(model, 1))) : nullptr;
}

Communicator* Communicators::assemble(MPI_Comm handle) {
  forget(handle);
  if (handle == library_.null_comm || is_injected) return nullptr;
  const std::uint64_t members = hash_members(handle, kSamples);
  std::uint32_t* made = assembled_.try_emplace(members);
  return made != nullptr ? add(handle, handle, combine(members, (*made)++)) : nullptr;
}

void Communicators::derive_other(MPI_Comm parent, Handle handle) {
  Communicator* known_parent = find(parent);
  if (known_parent == nullptr || is_injected) return forget(handle);
  add(handle, parent, combine(known_parent->id, known_parent->derived++));
}

Communicator* Communicators::adopt(MPI_Comm handle) {
  if (handle == library_.null_comm || handle == MPI_Comm{}) return nullptr;
  const std::uint64_t id = combine(hash_members(handle, kSamples), library_.context_id(handle));
  bool has_twin = false;
  by_handle_.for_each([&](std::uint64_t, const Communicator* other) { has_twin = has_twin || other->id == id; });
  // Without context ids, duplicates look alike. An id of its own keeps a twin's messages from pairing at all.
  return add(handle, handle, has_twin ? combine(combine(id, key_of(handle)), raw(world_->member)) : id);
}

void Communicators::find_neighbours(Communicator& comm, MPI_Comm handle) {
  if (comm.sources.ranks != nullptr) return;
  int kind = MPI_UNDEFINED;
  int sources = 0;
  int targets = 0;
  int weighted = 0;
  library_.topology(handle, &kind);
  if (kind == MPI_CART) library_.dimensions(handle, &sources);
  if (kind == MPI_GRAPH) library_.graph_degree(handle, static_cast<int>(comm.member), &sources);
  if (kind == MPI_DIST_GRAPH) library_.distributed_degree(handle, &sources, &targets, &weighted);
  if (kind != MPI_DIST_GRAPH) targets = sources *= kind == MPI_CART ? 2 : 1;
  RankList weights{};
  if (!comm.sources.resize(sources) || !comm.targets.resize(targets) || !weights.resize(std::max(sources, targets)))
    return;
  int* const ranks = comm.sources.ranks;
  for (int index = 0; kind == MPI_CART && index < sources; index += 2)
    library_.shift(handle, index / 2, 1, ranks + index, ranks + index + 1);
  if (kind == MPI_GRAPH) library_.graph_neighbours(handle, static_cast<int>(comm.member), sources, ranks);
  if (kind == MPI_DIST_GRAPH) {
    library_.distributed_neighbours(handle, sources, ranks, weights.ranks, targets, comm.targets.ranks, weights.ranks);
  } else {
    std::copy_n(ranks, sources, comm.targets.ranks);
  }
  std::free(weights.ranks);
}

void Communicators::list_world_ranks(MPI_Group group, RankList& list) const {
  int size = 0;
  library_.group_size(group, &size);
  if (size != list.count) list.resize(size);
  for (int index = 0; index < list.count; ++index) list.ranks[index] = static_cast<int>(translate(group, index));
}

void Communicators::forget(Handle handle) {
  if (handle.key == key_of(library_.world) || handle.key == key_of(library_.self)) return;
  release(find_other(handle));
  by_handle_.erase(key_of(handle));
}

void Communicators::release(Communicator* comm) {
  if (comm == nullptr || --comm->users > 0) return;
  library_.group_free(&comm->peers);
  std::free(comm->sources.ranks);
  std::free(comm->targets.ranks);
  std::free(comm);
}

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY
