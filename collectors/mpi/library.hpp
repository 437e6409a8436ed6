// The MPI library that the program has loaded. The probe links none, so it finds everything by name.
#pragma once

#include <mpi.h>

#include <cstdint>

#include "wire/ring.hpp"

namespace waitline::probe {

/// The definition that the probe hides, or null. It also looks in libraries that were loaded privately.
void* find_next(const char* name);

struct Library {
  /// Returns false if the library is not one whose handles and statuses the probe knows.
  bool load();
  static ring::Text<128> describe();

  [[nodiscard]] std::uint64_t bytes(int count, MPI_Datatype type) const {
    MPI_Count size = 0;
    if (count <= 0 || type_size(type, &size) != MPI_SUCCESS || size <= 0) return 0;
    return static_cast<std::uint64_t>(count) * static_cast<std::uint64_t>(size);
  }

  /// Whether a call with this result took its message. A truncated one is gone from its channel too.
  [[nodiscard]] bool delivered(int result) const { return result == MPI_SUCCESS || is(result, MPI_ERR_TRUNCATE); }

  [[nodiscard]] bool is(int result, int wanted_class) const {
    int found_class = MPI_SUCCESS;
    return error_class(result, &found_class) == MPI_SUCCESS && found_class == wanted_class;
  }

  static std::uint64_t received_bytes(const MPI_Status& status) { return status._ucount; }
  static bool cancelled(const MPI_Status& status) { return status._cancelled != 0; }

  MPI_Comm world = nullptr;
  MPI_Comm self = nullptr;
  MPI_Comm null_comm = nullptr;
  MPI_Request null_request = nullptr;
  decltype(&PMPI_Comm_rank) comm_rank = nullptr;
  decltype(&PMPI_Comm_size) comm_size = nullptr;
  decltype(&PMPI_Comm_group) comm_group = nullptr;
  decltype(&PMPI_Comm_remote_group) comm_remote_group = nullptr;
  decltype(&PMPI_Comm_test_inter) comm_test_inter = nullptr;
  decltype(&PMPI_Group_size) group_size = nullptr;
  decltype(&PMPI_Group_translate_ranks) translate_ranks = nullptr;
  decltype(&PMPI_Group_free) group_free = nullptr;
  decltype(&PMPI_Type_size_x) type_size = nullptr;
  decltype(&PMPI_Query_thread) query_thread = nullptr;
  decltype(&PMPI_Error_class) error_class = nullptr;
  decltype(&PMPI_Request_get_status) request_status = nullptr;
};

inline std::uint64_t key_of(const void* handle) { return reinterpret_cast<std::uintptr_t>(handle); }

}  // namespace waitline::probe
