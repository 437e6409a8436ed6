#include "collectors/mpi/communicators.hpp"

#include <algorithm>
#include <cstdlib>

namespace waitline::probe {

Communicators::Communicators(const Library& library) : library_(library) {
  int size = 0;
  library.comm_size(library.world, &size);
  world_size_ = static_cast<std::uint32_t>(size);
  library.comm_group(library.world, &world_group_);
  world_ = add(library.world, library.world, combine(0, "world"));
  add(library.self, library.self, combine(hash_members(library.self, 1), "self"));
}

WorldRank Communicators::translate(MPI_Group group, int rank) const {
  int world_rank = MPI_UNDEFINED;
  library_.translate_ranks(group, 1, &rank, world_group_, &world_rank);
  return world_rank < 0 ? kNoRank : WorldRank{static_cast<std::uint32_t>(world_rank)};
}

std::uint64_t Communicators::hash_members(MPI_Comm handle, int samples) const {
  const auto hash_group = [&](decltype(library_.comm_group) get_group) {
    MPI_Group group = nullptr;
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

Communicator* Communicators::add(MPI_Comm handle, MPI_Comm model, std::uint64_t id) {
  forget(handle);
  int inter = 0;
  int member = 0;
  int size = 0;
  MPI_Group peers = nullptr;
  library_.comm_test_inter(model, &inter);
  library_.comm_rank(model, &member);
  (inter != 0 ? library_.comm_remote_group : library_.comm_group)(model, &peers);
  library_.group_size(peers, &size);
  const auto count = static_cast<std::uint32_t>(size);
  const bool is_world = peers == world_group_;
  const bool within_job =
      is_world || (count <= world_size_ && translate(peers, 0) != kNoRank && translate(peers, size - 1) != kNoRank);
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
           .analyses_collectives = inter == 0 && within_job,
           .users = 1,
           .world_rank = reinterpret_cast<std::uint32_t*>(comm + 1)};
  return *entry = comm;
}

void Communicators::derive(MPI_Comm parent, MPI_Comm handle, MPI_Comm model) {
  Communicator* known_parent = find(parent);
  if (known_parent == nullptr) return forget(handle);
  const std::uint64_t creation = combine(known_parent->id, known_parent->derived++);
  // The communicators of one creation share no member, so their first ones tell them apart.
  if (handle != library_.null_comm) add(handle, model, combine(creation, hash_members(model, 1)));
}

void Communicators::assemble(MPI_Comm handle) {
  constexpr int kSamples = 256;
  if (handle == library_.null_comm) return;
  const std::uint64_t members = hash_members(handle, kSamples);
  std::uint32_t* made = assembled_.try_emplace(members);
  if (made == nullptr) return forget(handle);
  add(handle, handle, combine(members, (*made)++));
}

void Communicators::forget(MPI_Comm handle) {
  if (handle == library_.world || handle == library_.self) return;
  release(find(handle));
  by_handle_.erase(key_of(handle));
}

void Communicators::release(Communicator* comm) {
  if (comm == nullptr || --comm->users > 0) return;
  library_.group_free(&comm->peers);
  std::free(comm);
}

}  // namespace waitline::probe
