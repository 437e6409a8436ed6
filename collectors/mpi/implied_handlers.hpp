// Handlers for the operations in which a rank needs only some peers. Each such need is recorded as an implied message.
#pragma once

#include <ranges>

#include "collectors/mpi/setup_handlers.hpp"

namespace waitline::probe::handlers {

/// In a larger communicator, an Alltoallv would need too many records, and counts as one collective.
inline constexpr std::uint32_t kMostImpliedPeers = 64;

enum ImpliedTag : std::int32_t { kData, kExposed, kAccessed };

/// The ids of real channels are odd, so no wildcard of the program's fits these.
inline Envelope implied(const Communicator& comm, ImpliedTag tag, WorldRank peer) {
  return {(static_cast<std::uint32_t>(comm.id) | 2U) & ~1U, tag, peer};
}

inline void imply_send(CallScope& call, const Envelope& to) {
  if (to.peer != kNoRank) call.process.sequencer.send(call, to, 0, call.entered(), 0, kImplied);
}

inline void imply_receive(CallScope& call, const Envelope& from, std::uint8_t flags = 0) {
  if (from.peer != kNoRank) call.process.sequencer.receive(call, from, 0, call.entered(), kImplied | flags);
}

/// Whether the block at an index has bytes. Counts and types are each one for all blocks, or an array.
auto has_bytes(const Library& library, auto counts, auto types) {
  return [&library, counts, types](int index) {
    MPI_Count count = 0;
    if constexpr (std::is_pointer_v<decltype(counts)>) {
      count = counts[index];
    } else {
      count = counts;
    }
    if constexpr (std::is_same_v<decltype(types), MPI_Datatype>) {
      return library.bytes(count, types) > 0;
    } else {
      return library.bytes(count, types[index]) > 0;
    }
  };
}

int exchange_irregular(CallScope& call, auto next, const void* out, auto out_counts, auto out_offsets, auto out_types,
                       void* in, auto in_counts, auto in_offsets, auto in_types, MPI_Comm handle) {
  const auto receives = has_bytes(call.process.library, in_counts, in_types);
  const auto sends = out == MPI_IN_PLACE ? receives : has_bytes(call.process.library, out_counts, out_types);
  const auto run = [&] {
    return next(out, out_counts, out_offsets, out_types, in, in_counts, in_offsets, in_types, handle);
  };
  Communicator* comm = call.process.communicators.find(handle);
  if (comm != nullptr && comm->peer_count > kMostImpliedPeers) {
    const auto describe = [&](const Member& member) {
      const auto peers = std::views::iota(0, member.size);
      return Moves{std::ranges::any_of(peers, sends), std::ranges::any_of(peers, receives)};
    };
    return collective(call, handle, kNoRoot, describe, run);
  }
  const int result = call.run(run);
  if (result != MPI_SUCCESS || comm == nullptr || !comm->analyses_collectives) return result;
  for (int peer = 0; peer < static_cast<int>(comm->peer_count); ++peer) {
    if (peer == static_cast<int>(comm->member)) continue;
    const Envelope other = implied(*comm, kData, call.process.communicators.to_world(*comm, peer));
    if (sends(peer)) imply_send(call, other);
    if (receives(peer)) imply_receive(call, other);
  }
  return result;
}

/// The five calls differ in whether counts are arrays, and in the offsets between them.
int exchange_with_neighbours(CallScope& call, auto next, auto... arguments) {
  constexpr std::size_t kOutOffsets = sizeof...(arguments) == 9 ? 1 : 0;
  const std::tuple all(arguments...);
  const int result = call.run(next, arguments...);
  Communicators& communicators = call.process.communicators;
  Communicator* comm = result == MPI_SUCCESS ? communicators.find(from_end<0>(arguments...)) : nullptr;
  if (comm == nullptr) return result;
  communicators.find_neighbours(*comm, from_end<0>(arguments...));
  const auto sends = has_bytes(call.process.library, std::get<1>(all), std::get<2 + kOutOffsets>(all));
  const auto receives = has_bytes(call.process.library, std::get<4 + kOutOffsets>(all), from_end<1>(arguments...));
  for (int index = 0; index < comm->targets.count; ++index) {
    if (sends(index))
      imply_send(call, implied(*comm, kData, communicators.to_world(*comm, comm->targets.ranks[index])));
  }
  for (int index = 0; index < comm->sources.count; ++index) {
    if (receives(index))
      imply_receive(call, implied(*comm, kData, communicators.to_world(*comm, comm->sources.ranks[index])));
  }
  return result;
}

/// Runs a call on a window, and then `imply(window)` if that is known.
int on_window(CallScope& call, MPI_Win handle, auto imply, auto next, auto... arguments) {
  const int result = call.run(next, arguments...);
  if (Communicator* window = result == MPI_SUCCESS ? call.process.communicators.find_other(handle) : nullptr)
    imply(*window);
  return result;
}

int post_window(CallScope& call, auto next, MPI_Group origins, int promises, MPI_Win handle) {
  const auto imply = [&](Communicator& window) {
    call.process.communicators.list_world_ranks(origins, window.sources);
    for (const int rank : window.sources.all())
      imply_send(call, implied(window, kExposed, static_cast<WorldRank>(rank)));
  };
  return on_window(call, handle, imply, next, origins, promises, handle);
}

/// A library may wait for the targets here, or only in Win_complete.
int start_window(CallScope& call, auto next, MPI_Group targets, int promises, MPI_Win handle) {
  const auto imply = [&](Communicator& window) {
    call.process.communicators.list_world_ranks(targets, window.targets);
    for (const int rank : window.targets.all())
      imply_receive(call, implied(window, kExposed, static_cast<WorldRank>(rank)), kPeek);
  };
  return on_window(call, handle, imply, next, targets, promises, handle);
}

int complete_window(CallScope& call, auto next, MPI_Win handle) {
  const auto imply = [&](const Communicator& window) {
    for (const int rank : window.targets.all()) {
      imply_receive(call, implied(window, kExposed, static_cast<WorldRank>(rank)));
      imply_send(call, implied(window, kAccessed, static_cast<WorldRank>(rank)));
    }
  };
  return on_window(call, handle, imply, next, handle);
}

/// Win_test has one more argument than Win_wait.
int wait_window(CallScope& call, auto next, MPI_Win handle, auto... done) {
  const auto imply = [&](const Communicator& window) {
    if ((!*done || ...)) return;
    for (const int rank : window.sources.all())
      imply_receive(call, implied(window, kAccessed, static_cast<WorldRank>(rank)));
  };
  return on_window(call, handle, imply, next, handle, done...);
}

}  // namespace waitline::probe::handlers
