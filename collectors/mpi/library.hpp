// The MPI library that the program has loaded. The probe links none, so it finds everything by name.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <tuple>

#include "collectors/mpi/front/backend.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY {

struct Library {
  /// Returns false if the library is not one whose handles and statuses the probe knows.
  bool load();
  /// A number on which a communicator's members agree, and that tells it from its duplicates; 0 where that is not
  /// known.
  [[nodiscard]] std::uint32_t context_id(MPI_Comm comm) const;

  [[nodiscard]] std::uint64_t bytes(MPI_Count count, MPI_Datatype type) const {
    if (count <= 0 || type == MPI_Datatype{}) return 0;
    MPI_Count size = 0;
    if (types_show_size) [[likely]]
      return static_cast<std::uint64_t>(count) * size_shown_by(type);
    if (type == null_type || type_size(type, &size) != MPI_SUCCESS || size <= 0) return 0;
    return static_cast<std::uint64_t>(count) * static_cast<std::uint64_t>(size);
  }

  /// Whether a call with this result took its message. A truncated one is gone from its channel too.
  [[nodiscard]] bool delivered(int result) const { return result == MPI_SUCCESS || is(result, MPI_ERR_TRUNCATE); }

  [[nodiscard]] bool is(int result, int wanted_class) const {
    int found_class = MPI_SUCCESS;
    return error_class(result, &found_class) == MPI_SUCCESS && found_class == wanted_class;
  }

#ifdef OPEN_MPI
  /// It follows the object's class, its count of users and its flags. load() checks that.
  static std::uint64_t size_shown_by(MPI_Datatype type) { return reinterpret_cast<const std::uint64_t*>(type)[3]; }
  static std::uint64_t received_bytes(const MPI_Status& status) { return status._ucount; }
  static bool cancelled(const MPI_Status& status) { return status._cancelled != 0; }
  static MPI_Status cancelled_status() { return {._cancelled = 1}; }
#else
  static std::uint64_t size_shown_by(MPI_Datatype /*type*/) { return 0; }
  static std::uint64_t received_bytes(const MPI_Status& status) {
    return std::uint64_t{static_cast<std::uint32_t>(status.count_hi_and_cancelled) >> 1U} << 32U |
           static_cast<std::uint32_t>(status.count_lo);
  }
  static bool cancelled(const MPI_Status& status) { return status.count_hi_and_cancelled % 2 != 0; }
  static MPI_Status cancelled_status() { return {.count_hi_and_cancelled = 1}; }
#endif

#ifdef OPEN_MPI
  bool exchanges_have_status = true;
#else
  bool exchanges_have_status = false;  // MPICH leaves that of an Isendrecv empty
#endif
  bool types_show_size = false;  // which saves a call
  MPI_Comm world{};
  MPI_Comm self{};
  MPI_Comm null_comm{};
  MPI_Request null_request{};
  MPI_Datatype null_type{};
  decltype(&PMPI_Comm_rank) comm_rank = nullptr;
  decltype(&PMPI_Comm_size) comm_size = nullptr;
  decltype(&PMPI_Comm_group) comm_group = nullptr;
  decltype(&PMPI_Comm_remote_group) comm_remote_group = nullptr;
  decltype(&PMPI_Comm_test_inter) comm_test_inter = nullptr;
  decltype(&PMPI_Comm_get_parent) comm_parent = nullptr;
  decltype(&PMPI_Comm_create_keyval) create_key = nullptr;
  decltype(&PMPI_Comm_set_attr) set_attribute = nullptr;
  decltype(&PMPI_Group_size) group_size = nullptr;
  decltype(&PMPI_Group_translate_ranks) translate_ranks = nullptr;
  decltype(&PMPI_Group_free) group_free = nullptr;
  decltype(&PMPI_Type_size_x) type_size = nullptr;
  decltype(&PMPI_Query_thread) query_thread = nullptr;
  decltype(&PMPI_Error_class) error_class = nullptr;
  decltype(&PMPI_Request_get_status) request_status = nullptr;
  decltype(&PMPI_Initialized) initialized = nullptr;
  decltype(&PMPI_Finalized) finalized = nullptr;
  decltype(&PMPI_Topo_test) topology = nullptr;
  decltype(&PMPI_Cartdim_get) dimensions = nullptr;
  decltype(&PMPI_Cart_shift) shift = nullptr;
  decltype(&PMPI_Graph_neighbors_count) graph_degree = nullptr;
  decltype(&PMPI_Graph_neighbors) graph_neighbours = nullptr;
  decltype(&PMPI_Dist_graph_neighbors_count) distributed_degree = nullptr;
  decltype(&PMPI_Dist_graph_neighbors) distributed_neighbours = nullptr;
};

/// Any handle. They are pointers in Open MPI, and mostly numbers in MPICH.
struct Handle {
  Handle(const void* pointer)
      : key(reinterpret_cast<std::uintptr_t>(pointer)) {}          // NOLINT(google-explicit-constructor)
  Handle(int number) : key(static_cast<std::uint32_t>(number)) {}  // NOLINT(google-explicit-constructor)

  std::uint64_t key;
};

inline std::uint64_t key_of(Handle handle) { return handle.key; }

/// An argument of a WORD_CALL.
using Word = std::uintptr_t;

template <class Type>
Type as(Word word) {
  if constexpr (std::is_pointer_v<Type>) {
    return reinterpret_cast<Type>(word);  // NOLINT(performance-no-int-to-ptr)
  } else {
    return static_cast<Type>(word);
  }
}

template <std::size_t kPlace>
auto from_end(auto... arguments) {
  return std::get<sizeof...(arguments) - 1 - kPlace>(std::tuple(arguments...));
}

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY
