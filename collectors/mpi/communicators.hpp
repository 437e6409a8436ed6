// Gives each communicator an id on which its members agree without communicating, and maps its ranks to the world's.
#pragma once

#include "collectors/mpi/library.hpp"
#include "core/flat_map.hpp"

namespace waitline::probe {

struct Communicator {
  std::uint64_t id;
  MPI_Group peers;  // of an inter-communicator, the other side
  std::uint32_t peer_count;
  CommRank member;
  bool is_world;
  bool analyses_collectives;  // it is an intra-communicator within this job
  std::uint32_t collectives;
  std::uint32_t derived;
  std::uint32_t users;        // its handle, and requests that outlive that
  std::uint32_t* world_rank;  // plus 2, by peer; 0 until first needed, since Open MPI searches the world for each
};

class Communicators {
 public:
  explicit Communicators(const Library& library);

  /// Null for a communicator that the probe has not seen made.
  [[nodiscard]] Communicator* find(MPI_Comm handle) {
    if (handle == library_.world) [[likely]]
      return world_;
    Communicator* const* found = by_handle_.find(key_of(handle));
    return found == nullptr ? nullptr : *found;
  }

  /// kNoRank for MPI_PROC_NULL, a wildcard, a bad rank, or a process of another job.
  WorldRank to_world(Communicator& comm, int peer) {
    if (static_cast<std::uint32_t>(peer) >= comm.peer_count) return kNoRank;
    if (comm.is_world) return WorldRank{static_cast<std::uint32_t>(peer)};
    std::uint32_t& known = comm.world_rank[peer];
    if (known == 0) known = raw(translate(comm.peers, peer)) + 2;
    return WorldRank{known - 2};
  }

  Envelope envelope(Communicator& comm, int peer, int tag) {
    return {static_cast<std::uint32_t>(comm.id) | 1U, tag == MPI_ANY_TAG ? kAnyTag : tag, to_world(comm, peer)};
  }

  /// All members of the parent made `handle` together. `model` has its members, and unlike it can be queried already.
  void derive(MPI_Comm parent, MPI_Comm handle, MPI_Comm model);
  /// Only its own members made `handle`.
  void assemble(MPI_Comm handle);
  void forget(MPI_Comm handle);
  void release(Communicator* comm);

 private:
  [[nodiscard]] WorldRank translate(MPI_Group group, int rank) const;
  [[nodiscard]] std::uint64_t hash_members(MPI_Comm handle, int samples) const;
  Communicator* add(MPI_Comm handle, MPI_Comm model, std::uint64_t id);

  const Library& library_;
  MPI_Group world_group_ = nullptr;
  std::uint32_t world_size_ = 0;
  FlatMap<Communicator*> by_handle_;
  FlatMap<std::uint32_t> assembled_;  // how many communicators each set of members has made
  Communicator* world_ = nullptr;
};

}  // namespace waitline::probe
