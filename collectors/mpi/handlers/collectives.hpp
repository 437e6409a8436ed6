// Handlers for collectives.
// An argument is read only where the standard says that it is significant: elsewhere it may be null or garbage.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <tuple>

#include "collectors/mpi/call_scope.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY::handlers {

/// What a member knows of an operation.
struct Member {
  const Library& library;
  int rank;
  int size;
  bool is_root;

  [[nodiscard]] std::uint64_t bytes(auto count, MPI_Datatype type) const { return library.bytes(count, type); }
  [[nodiscard]] std::uint64_t for_all(auto count, MPI_Datatype type) const {
    return bytes(count, type) * static_cast<std::uint64_t>(size);
  }
  [[nodiscard]] std::uint64_t sum(const auto* counts, MPI_Datatype type) const {
    return bytes(std::reduce(counts, counts + size, MPI_Count{0}), type);
  }
};

/// The bytes that a rank gives from its buffers, and gets into them.
struct Moves {
  std::uint64_t sends = 0;
  std::uint64_t receives = 0;
};

inline constexpr int kNoRoot = -1;

/// `describe(member)` gives its Moves. It may also want the record.
int collective_on(CallScope& call, auto find, int root, auto describe, auto next, auto... arguments) {
  Communicator* found = find();
  if (found != nullptr && found->reaches_other_job) call.meet_other_job();
  // Between two groups, only a creation needs every member.
  if (found == nullptr || found->reaches_other_job || (found->is_inter && call.role() != Role::kSetup))
    return call.run(next, arguments...);
  const Communicator comm = *found;
  call.await_members(comm.id, found->collectives++, comm.members);
  const auto rank = static_cast<int>(comm.member);
  const FromTypes moved(call.process, [&] {
    return describe(Member{call.process.library, rank, static_cast<int>(comm.peer_count), rank == root});
  });
  const int result = call.run(next, arguments...);
  if (result != MPI_SUCCESS) {
    // Arguments are checked before anything is sent, so the other members still wait for this operation.
    if (find() == found && !call.process.library.delivered(result)) --found->collectives;
    return result;
  }
  if (!call.records()) return result;
  const Moves moves = *moved;
  ring::Record& record = call(EventKind::kCollective);
  record.flags = (moves.sends > 0 ? kSendsBytes : 0) | (moves.receives > 0 ? kReceivesBytes : 0) | kHasDetails;
  record.collective = {{},           comm.id,    comm.collectives,
                       comm.members, comm.place, CommRank{static_cast<std::uint32_t>(root)}};
  record.collective.detail.set(CollectiveDetail::Bytes{moves.sends, moves.receives});
  if constexpr (requires { describe.record; }) *describe.record = &record;
  return result;
}

int collective(CallScope& call, MPI_Comm handle, auto... rest) {
  return collective_on(call, [&] { return call.communicator(handle); }, rest...);
}

inline constexpr auto kMovesNothing = [](const Member&) { return Moves{}; };

int barrier(CallScope& call, auto next, MPI_Comm comm) {
  return collective(call, comm, kNoRoot, kMovesNothing, next, comm);
}

int broadcast(CallScope& call, auto next, void* data, auto count, MPI_Datatype type, int root, MPI_Comm comm) {
  const auto describe = [&](const Member& member) {
    const std::uint64_t bytes = member.bytes(count, type);
    return Moves{member.is_root ? bytes : 0, bytes};
  };
  return collective(call, comm, root, describe, next, data, count, type, root, comm);
}

int scatter(CallScope& call, auto next, const void* out, auto out_count, MPI_Datatype out_type, void* in, auto in_count,
            MPI_Datatype in_type, int root, MPI_Comm comm) {
  const auto describe = [&](const Member& member) {
    return member.is_root ? Moves{.sends = member.for_all(out_count, out_type)}
                          : Moves{.receives = member.bytes(in_count, in_type)};
  };
  return collective(call, comm, root, describe, next, out, out_count, out_type, in, in_count, in_type, root, comm);
}

int scatter_v(CallScope& call, auto next, const void* out, const auto* out_counts, const auto* offsets,
              MPI_Datatype out_type, void* in, auto in_count, MPI_Datatype in_type, int root, MPI_Comm comm) {
  const auto describe = [&](const Member& member) {
    return member.is_root ? Moves{.sends = member.sum(out_counts, out_type)}
                          : Moves{.receives = member.bytes(in_count, in_type)};
  };
  return collective(call, comm, root, describe, next, out, out_counts, offsets, out_type, in, in_count, in_type, root,
                    comm);
}

int reduce(CallScope& call, auto next, const void* out, void* in, auto count, MPI_Datatype type, MPI_Op operation,
           int root, MPI_Comm comm) {
  const auto describe = [&](const Member& member) {
    const std::uint64_t bytes = member.bytes(count, type);
    return Moves{bytes, member.is_root ? bytes : 0};
  };
  return collective(call, comm, root, describe, next, out, in, count, type, operation, root, comm);
}

int gather(CallScope& call, auto next, const void* out, auto out_count, MPI_Datatype out_type, void* in, auto in_count,
           MPI_Datatype in_type, int root, MPI_Comm comm) {
  const auto describe = [&](const Member& member) {
    return member.is_root ? Moves{.receives = member.for_all(in_count, in_type)}
                          : Moves{.sends = member.bytes(out_count, out_type)};
  };
  return collective(call, comm, root, describe, next, out, out_count, out_type, in, in_count, in_type, root, comm);
}

int gather_v(CallScope& call, auto next, const void* out, auto out_count, MPI_Datatype out_type, void* in,
             const auto* in_counts, const auto* offsets, MPI_Datatype in_type, int root, MPI_Comm comm) {
  const auto describe = [&](const Member& member) {
    return member.is_root ? Moves{.receives = member.sum(in_counts, in_type)}
                          : Moves{.sends = member.bytes(out_count, out_type)};
  };
  return collective(call, comm, root, describe, next, out, out_count, out_type, in, in_counts, offsets, in_type, root,
                    comm);
}

int reduce_all(CallScope& call, auto next, const void* out, void* in, auto count, MPI_Datatype type, MPI_Op operation,
               MPI_Comm comm) {
  const auto describe = [&](const Member& member) {
    const std::uint64_t bytes = member.bytes(count, type);
    return Moves{bytes, bytes};
  };
  return collective(call, comm, kNoRoot, describe, next, out, in, count, type, operation, comm);
}

int reduce_scatter(CallScope& call, auto next, const void* out, void* in, const auto* counts, MPI_Datatype type,
                   MPI_Op operation, MPI_Comm comm) {
  const auto describe = [&](const Member& member) {
    return Moves{member.sum(counts, type), member.bytes(counts[member.rank], type)};
  };
  return collective(call, comm, kNoRoot, describe, next, out, in, counts, type, operation, comm);
}

int exchange_all(CallScope& call, auto next, const void* out, auto out_count, MPI_Datatype out_type, void* in,
                 auto in_count, MPI_Datatype in_type, MPI_Comm comm) {
  const auto describe = [&](const Member& member) {
    const std::uint64_t bytes = member.for_all(in_count, in_type);
    return Moves{bytes, bytes};
  };
  return collective(call, comm, kNoRoot, describe, next, out, out_count, out_type, in, in_count, in_type, comm);
}

int reduce_scatter_block(CallScope& call, auto next, const void* out, void* in, auto count, MPI_Datatype type,
                         MPI_Op operation, MPI_Comm comm) {
  const auto describe = [&](const Member& member) {
    return Moves{member.for_all(count, type), member.bytes(count, type)};
  };
  return collective(call, comm, kNoRoot, describe, next, out, in, count, type, operation, comm);
}

int gather_all(CallScope& call, auto next, const void* out, auto out_count, MPI_Datatype out_type, void* in,
               auto in_count, MPI_Datatype in_type, MPI_Comm comm) {
  const auto describe = [&](const Member& member) {
    return Moves{member.bytes(in_count, in_type), member.for_all(in_count, in_type)};
  };
  return collective(call, comm, kNoRoot, describe, next, out, out_count, out_type, in, in_count, in_type, comm);
}

int gather_all_v(CallScope& call, auto next, const void* out, auto out_count, MPI_Datatype out_type, void* in,
                 const auto* in_counts, const auto* offsets, MPI_Datatype in_type, MPI_Comm comm) {
  const auto describe = [&](const Member& member) {
    return Moves{member.bytes(in_counts[member.rank], in_type), member.sum(in_counts, in_type)};
  };
  return collective(call, comm, kNoRoot, describe, next, out, out_count, out_type, in, in_counts, offsets, in_type,
                    comm);
}

/// Each has an id of its own, since they may complete in any order.
inline void add_collective(CallScope& call, Word handle, Word request, bool persistent, bool needs_all = false) {
  Communicator* comm = call.communicator(as<MPI_Comm>(handle));
  if (comm == nullptr || is_injected || (comm->is_inter && !comm->reaches_other_job && !needs_all)) return;
  ++comm->users;
  call.process.requests.add(call, *as<MPI_Request*>(request),
                            {.comm = comm,
                             .collective = combine(~comm->id, comm->nonblocking++),
                             .operation = comm->reaches_other_job ? Operation::kWithOtherJob : Operation::kCollective,
                             .persistent = persistent});
}

int start_collective(CallScope& call, auto next, auto... words) {
  const int result = call.run(next, words...);
  if (result == MPI_SUCCESS) add_collective(call, from_end<1>(words...), from_end<0>(words...), false);
  return result;
}

int prepare_collective(CallScope& call, auto next, auto... words) {
  const int result = call.run(next, words...);
  if (result == MPI_SUCCESS) add_collective(call, from_end<2>(words...), from_end<0>(words...), true);
  return result;
}

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY::handlers
