// Gives each communicator an id on which its members agree without communicating, and maps its ranks to the world's.
#pragma once

#include <span>

#include "collectors/mpi/library.hpp"
#include "core/containers/flat_map.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY {

/// Some ranks of a communicator, or of the world.
struct RankList {
  int* ranks;
  int count;

  /// False when memory runs out.
  bool resize(int wanted) {
    std::free(ranks);
    ranks = static_cast<int*>(std::calloc(static_cast<std::size_t>(wanted) + 1, sizeof(int)));
    count = ranks != nullptr ? wanted : 0;
    return ranks != nullptr;
  }
  [[nodiscard]] std::span<int> all() const { return {ranks, static_cast<std::size_t>(count)}; }
};

/// A window or a file has one too.
struct Communicator {
  std::uint64_t id;
  MPI_Group peers;  // of an inter-communicator, the other side
  std::uint32_t peer_count;
  CommRank member;
  bool is_world;
  bool is_inter;
  bool reaches_other_job;
  std::uint32_t members;  // of both sides, and this rank's place among them
  CommRank place;
  std::uint32_t collectives;
  std::uint32_t derived;
  std::uint32_t nonblocking;
  RankList sources;  // its neighbours; of a window, the world ranks to which it is exposed and on which it has started
  RankList targets;
  std::uint32_t users;        // its handle, and requests that outlive that
  std::uint32_t* world_rank;  // plus 2, by peer; 0 until first needed, since Open MPI searches the world for each

  [[nodiscard]] bool analyses_collectives() const { return !is_inter && !reaches_other_job; }
};

class Communicators {
 public:
  explicit Communicators(const Library& library);

  /// Null for a communicator that the probe has not seen made.
  [[nodiscard]] Communicator* find(MPI_Comm handle) {
    if (handle == library_.world) [[likely]]
      return world_;
    Communicator* const* found = by_handle_.find(key_of(handle));
    return found != nullptr ? *found : is_injected ? adopt(handle) : nullptr;
  }

  /// The same for a window or a file.
  [[nodiscard]] Communicator* find_other(Handle handle) const {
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
    return {short_id(comm.id), tag == MPI_ANY_TAG ? kAnyTag : tag, to_world(comm, peer)};
  }

  [[nodiscard]] static Envelope world_envelope(int peer, int tag) {
    return {short_id(kWorldComm), tag, static_cast<WorldRank>(peer)};
  }

  /// All members of the parent made `handle` together. `model` has its members, and unlike it can be queried already.
  Communicator* derive(MPI_Comm parent, MPI_Comm handle, MPI_Comm model);
  /// Only its own members made `handle`.
  Communicator* assemble(MPI_Comm handle);
  /// All members of the parent made this window or file together.
  void derive_other(MPI_Comm parent, Handle handle);
  void forget(Handle handle);
  /// Fills in its `sources` and `targets`, once.
  void find_neighbours(Communicator& comm, MPI_Comm handle);
  void list_world_ranks(MPI_Group group, RankList& list) const;
  void release(Communicator* comm);

 private:
  [[nodiscard]] WorldRank translate(MPI_Group group, int rank) const;
  [[nodiscard]] bool has_stranger(MPI_Group group, int size);
  [[nodiscard]] std::uint64_t hash_members(MPI_Comm handle, int samples) const;
  Communicator* add(Handle handle, MPI_Comm model, std::uint64_t id);
  /// In a job that was joined late, a communicator is known by its members and its context id.
  Communicator* adopt(MPI_Comm handle);

  const Library& library_;
  MPI_Group world_group_{};
  std::uint32_t world_size_ = 0;
  bool has_met_strangers_ = false;
  FlatMap<Communicator*> by_handle_;
  FlatMap<std::uint32_t> assembled_;  // how many communicators each set of members has made
  Communicator* world_ = nullptr;
};

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY
