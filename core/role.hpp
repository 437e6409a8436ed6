// What an MPI call means to the analysis.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace waitline {

enum class Role : std::uint8_t {
  kTimed,           // no wait is booked in it
  kWaitingSend,     // may wait for a receiver
  kWaitingReceive,  // may wait for a sender
  kWaitAll,         // may wait for either, and needs all its requests
  kWaitAny,         // may wait for either, and needs one request
  kPoll,
  kEpoch,  // post, start, complete and wait, which signal each other with implied messages
  kBarrier,
  kAllToAll,
  kOneToAll,
  kAllToOne,
  kScan,
  kIrregular,  // among few ranks and between neighbours it is implied messages, and otherwise a collective
  kSetup,
  kFile,
  kFence,
  kInit,
  kFinalize,
};
inline constexpr Role kLastRole = Role::kFinalize;

constexpr bool waits_for_sender(Role role) {
  return role == Role::kWaitingReceive || role == Role::kWaitAll || role == Role::kWaitAny;
}

constexpr bool waits_for_receiver(Role role) {
  return role == Role::kWaitingSend || role == Role::kWaitAll || role == Role::kWaitAny;
}

constexpr bool is_collective(Role role) { return role >= Role::kBarrier; }

/// Whether a call makes a communicator among other ranks than those of one parent.
constexpr bool gathers_its_members(std::string_view call) {
  return call.starts_with("MPI_Intercomm_") || call == "MPI_Comm_create_group" ||
         call == "MPI_Comm_create_from_group" || call == "MPI_Comm_accept" || call == "MPI_Comm_connect" ||
         call == "MPI_Comm_join";
}

constexpr Role role_of(std::string_view call) {
  using enum Role;
  constexpr auto kRoles = std::to_array<std::pair<std::string_view, Role>>({
      {"MPI_Send", kWaitingSend},
      {"MPI_Ssend", kWaitingSend},
      {"MPI_Recv", kWaitingReceive},
      {"MPI_Sendrecv", kWaitingReceive},
      {"MPI_Sendrecv_replace", kWaitingReceive},
      {"MPI_Probe", kWaitingReceive},
      {"MPI_Mprobe", kWaitingReceive},
      {"MPI_Wait", kWaitAll},
      {"MPI_Waitall", kWaitAll},
      {"MPI_Buffer_detach", kWaitAll},
      {"MPI_Buffer_flush", kWaitAll},
      {"MPI_Comm_detach_buffer", kWaitAll},
      {"MPI_Comm_flush_buffer", kWaitAll},
      {"MPI_Session_detach_buffer", kWaitAll},
      {"MPI_Session_flush_buffer", kWaitAll},
      {"MPI_Waitany", kWaitAny},
      {"MPI_Waitsome", kWaitAny},
      {"MPI_Test", kPoll},
      {"MPI_Testall", kPoll},
      {"MPI_Testany", kPoll},
      {"MPI_Testsome", kPoll},
      {"MPI_Iprobe", kPoll},
      {"MPI_Improbe", kPoll},
      {"MPI_Parrived", kPoll},
      {"MPI_Win_test", kPoll},
      {"MPI_Barrier", kBarrier},
      {"MPI_Allreduce", kAllToAll},
      {"MPI_Allgather", kAllToAll},
      {"MPI_Allgatherv", kAllToAll},
      {"MPI_Alltoall", kAllToAll},
      {"MPI_Reduce_scatter", kAllToAll},
      {"MPI_Reduce_scatter_block", kAllToAll},
      {"MPI_Bcast", kOneToAll},
      {"MPI_Scatter", kOneToAll},
      {"MPI_Scatterv", kOneToAll},
      {"MPI_Reduce", kAllToOne},
      {"MPI_Gather", kAllToOne},
      {"MPI_Gatherv", kAllToOne},
      {"MPI_Scan", kScan},
      {"MPI_Exscan", kScan},
      {"MPI_Alltoallv", kIrregular},
      {"MPI_Alltoallw", kIrregular},
      {"MPI_Win_post", kEpoch},
      {"MPI_Win_start", kEpoch},
      {"MPI_Win_complete", kEpoch},
      {"MPI_Win_wait", kEpoch},
      {"MPI_Win_fence", kFence},
      {"MPI_Comm_dup", kSetup},
      {"MPI_Comm_dup_with_info", kSetup},
      {"MPI_Comm_split", kSetup},
      {"MPI_Comm_split_type", kSetup},
      {"MPI_Comm_create", kSetup},
      {"MPI_Cart_create", kSetup},
      {"MPI_Cart_sub", kSetup},
      {"MPI_Graph_create", kSetup},
      {"MPI_Dist_graph_create", kSetup},
      {"MPI_Dist_graph_create_adjacent", kSetup},
      {"MPI_Win_create", kSetup},
      {"MPI_Win_create_dynamic", kSetup},
      {"MPI_Win_allocate", kSetup},
      {"MPI_Win_allocate_shared", kSetup},
      {"MPI_File_open", kFile},
      {"MPI_File_close", kFile},
      {"MPI_File_sync", kFile},
      {"MPI_File_set_view", kFile},
      {"MPI_File_set_size", kFile},
      {"MPI_File_set_info", kFile},
      {"MPI_File_set_atomicity", kFile},
      {"MPI_File_preallocate", kFile},
      {"MPI_File_seek_shared", kFile},
      {"MPI_Init", kInit},
      {"MPI_Init_thread", kInit},
      {"MPI_Finalize", kFinalize},
  });
  if (call.ends_with("_c")) call.remove_suffix(2);  // the same with a large count
  if (call.starts_with("MPI_Neighbor_")) return call.ends_with("_init") ? kTimed : kIrregular;
  if (call.starts_with("MPI_Request_get_status")) return kPoll;
  if (gathers_its_members(call)) return kSetup;
  if (call.ends_with("_begin")) call.remove_suffix(6);  // a split file call may do all its work here
  if (call.starts_with("MPI_File_") && !call.starts_with("MPI_File_i") &&
      (call.ends_with("_all") || call.ends_with("_ordered")))
    return kFile;
  for (const auto& [name, role] : kRoles) {
    if (name == call) return role;
  }
  return kTimed;
}

}  // namespace waitline
