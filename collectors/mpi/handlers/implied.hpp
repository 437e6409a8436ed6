// Handlers for the operations in which a rank needs only some peers. Each such need is recorded as an implied message.
#pragma once

#include <ranges>

#include "collectors/mpi/handlers/setup.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY::handlers {

/// In a larger communicator, an Alltoallv would need too many records, and counts as one collective.
inline constexpr std::uint32_t kMostImpliedPeers = 64;

enum ImpliedTag : std::int32_t { kData, kExposed, kAccessed };

inline Envelope implied(const Communicator& comm, ImpliedTag tag, WorldRank peer) {
  return {hidden_id(comm.id), tag, peer};
}

inline void imply_send(CallScope& call, const Envelope& to) {
  if (to.peer != kNoRank) call.process.sequencer.send(call, to, 0, call.entered(), 0, kImplied);
}

inline void imply_receive(CallScope& call, const Envelope& from, std::uint8_t flags = 0) {
  if (from.peer != kNoRank) call.process.sequencer.receive(call, from, 0, call.entered(), kImplied | flags);
}

/// The bytes of the block at an index. Counts and types are each one for all blocks, or an array.
auto block_bytes(const Library& library, auto counts, auto types) {
  return [&library, counts, types](int index) {
    MPI_Count count = 0;
    if constexpr (std::is_pointer_v<decltype(counts)>) {
      count = counts[index];
    } else {
      count = counts;
    }
    if constexpr (std::is_same_v<decltype(types), MPI_Datatype>) {
      return library.bytes(count, types);
    } else {
      return library.bytes(count, types[index]);
    }
  };
}

/// Which of a call's blocks have bytes: first those that it sends. The result is empty when memory runs out.
auto blocks_with_bytes(CallScope& call, int targets, auto sends, int sources, auto receives) {
  return FromTypes(call.process, [=, &call] {
    const auto count = static_cast<std::size_t>(targets) + static_cast<std::size_t>(sources);
    bool* blocks = call.thread.blocks_with_bytes.reserve(count);
    if (blocks == nullptr) return std::span<bool>();
    for (int index = 0; index < targets; ++index) blocks[index] = sends(index) > 0;
    for (int index = 0; index < sources; ++index) blocks[targets + index] = receives(index) > 0;
    return std::span(blocks, count);
  });
}

int exchange_irregular(CallScope& call, auto next, const void* out, auto out_counts, auto out_offsets, auto out_types,
                       void* in, auto in_counts, auto in_offsets, auto in_types, MPI_Comm handle) {
  const auto receives = block_bytes(call.process.library, in_counts, in_types);
  const auto sends = out == MPI_IN_PLACE ? receives : block_bytes(call.process.library, out_counts, out_types);
  const auto run = [&] {
    return next(out, out_counts, out_offsets, out_types, in, in_counts, in_offsets, in_types, handle);
  };
  Communicator* comm = call.communicator(handle);
  if (comm == nullptr || !comm->analyses_collectives() || comm->peer_count > kMostImpliedPeers) {
    const auto describe = [&](const Member& member) {
      Moves moves;
      for (int peer = 0; peer < member.size; ++peer)
        moves = {moves.sends + sends(peer), moves.receives + receives(peer)};
      return moves;
    };
    return collective(call, handle, kNoRoot, describe, run);
  }
  const auto size = static_cast<int>(comm->peer_count);
  const auto read_blocks = blocks_with_bytes(call, size, sends, size, receives);
  const int result = call.run(run);
  if (result != MPI_SUCCESS) return result;
  const std::span<bool> blocks = *read_blocks;
  for (int peer = 0; peer < size && !blocks.empty(); ++peer) {
    if (peer == static_cast<int>(comm->member)) continue;
    const Envelope other = implied(*comm, kData, call.process.communicators.to_world(*comm, peer));
    if (blocks[peer]) imply_send(call, other);
    if (blocks[size + peer]) imply_receive(call, other);
  }
  return result;
}

/// The five calls differ in whether counts are arrays, and in the offsets between them.
int exchange_with_neighbours(CallScope& call, auto next, auto... arguments) {
  constexpr std::size_t kOutOffsets = sizeof...(arguments) == 9 ? 1 : 0;
  const std::tuple all(arguments...);
  Communicators& communicators = call.process.communicators;
  Communicator* comm = call.communicator(from_end<0>(arguments...));
  if (comm == nullptr) return call.run(next, arguments...);
  communicators.find_neighbours(*comm, from_end<0>(arguments...));
  const int targets = comm->targets.count;
  const auto read_blocks = blocks_with_bytes(
      call, targets, block_bytes(call.process.library, std::get<1>(all), std::get<2 + kOutOffsets>(all)),
      comm->sources.count,
      block_bytes(call.process.library, std::get<4 + kOutOffsets>(all), from_end<1>(arguments...)));
  const int result = call.run(next, arguments...);
  if (result != MPI_SUCCESS) return result;
  const std::span<bool> blocks = *read_blocks;
  for (int index = 0; index < static_cast<int>(blocks.size()); ++index) {
    if (!blocks[index]) continue;
    const int peer = index < targets ? comm->targets.ranks[index] : comm->sources.ranks[index - targets];
    const Envelope other = implied(*comm, kData, communicators.to_world(*comm, peer));
    index < targets ? imply_send(call, other) : imply_receive(call, other);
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

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY::handlers
