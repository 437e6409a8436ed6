#include "collectors/mpi/library.hpp"

#include <cstring>

namespace waitline::probe::inline WAITLINE_MPI_FAMILY {
namespace {

template <class Pointer>
bool bind(Pointer& pointer, const char* name) {
  pointer = reinterpret_cast<Pointer>(find_in_library(name));
  return pointer != nullptr;
}

}  // namespace

bool Library::load() {
#ifdef OPEN_MPI
  const bool has_objects = bind(world, "ompi_mpi_comm_world") && bind(self, "ompi_mpi_comm_self") &&
                           bind(null_comm, "ompi_mpi_comm_null") && bind(null_type, "ompi_mpi_datatype_null") &&
                           bind(null_request, "ompi_request_null");
  if (!has_objects) return false;
  const auto shows = [](const char* name, std::uint64_t size) {
    MPI_Datatype type = nullptr;
    return bind(type, name) && size_shown_by(type) == size;
  };
  // A pair has padding, so its size is not its extent.
  types_show_size = shows("ompi_mpi_char", 1) && shows("ompi_mpi_double", 8) && shows("ompi_mpi_double_int", 12);
#else
  world = MPI_COMM_WORLD;
  self = MPI_COMM_SELF;
  null_comm = MPI_COMM_NULL;
  null_request = MPI_REQUEST_NULL;
  null_type = MPI_DATATYPE_NULL;
#endif
  return bind(comm_rank, "PMPI_Comm_rank") && bind(comm_size, "PMPI_Comm_size") &&
         bind(comm_group, "PMPI_Comm_group") && bind(comm_remote_group, "PMPI_Comm_remote_group") &&
         bind(comm_test_inter, "PMPI_Comm_test_inter") && bind(group_size, "PMPI_Group_size") &&
         bind(comm_parent, "PMPI_Comm_get_parent") && bind(create_key, "PMPI_Comm_create_keyval") &&
         bind(set_attribute, "PMPI_Comm_set_attr") && bind(translate_ranks, "PMPI_Group_translate_ranks") &&
         bind(group_free, "PMPI_Group_free") && bind(type_size, "PMPI_Type_size_x") &&
         bind(query_thread, "PMPI_Query_thread") && bind(error_class, "PMPI_Error_class") &&
         bind(request_status, "PMPI_Request_get_status") && bind(initialized, "PMPI_Initialized") &&
         bind(finalized, "PMPI_Finalized") && bind(topology, "PMPI_Topo_test") &&
         bind(dimensions, "PMPI_Cartdim_get") && bind(shift, "PMPI_Cart_shift") &&
         bind(graph_degree, "PMPI_Graph_neighbors_count") && bind(graph_neighbours, "PMPI_Graph_neighbors") &&
         bind(distributed_degree, "PMPI_Dist_graph_neighbors_count") &&
         bind(distributed_neighbours, "PMPI_Dist_graph_neighbors");
}

std::uint32_t Library::context_id([[maybe_unused]] MPI_Comm comm) const {
#ifdef OPEN_MPI
  // Up to Open MPI 4 it follows the name, and is 0 for the world and 1 for self. Later, the name is not in the object.
  constexpr std::size_t kObjectBytes = 512;
  const auto* name = static_cast<const char*>(memmem(world, kObjectBytes, "MPI_COMM_WORLD", sizeof "MPI_COMM_WORLD"));
  const auto id_of = [&](MPI_Comm object) {
    std::uint32_t id = 0;
    std::memcpy(
        &id,
        reinterpret_cast<const char*>(object) + (name - reinterpret_cast<const char*>(world)) + MPI_MAX_OBJECT_NAME,
        sizeof id);
    return id;
  };
  if (name != nullptr && id_of(world) == 0 && id_of(self) == 1) return id_of(comm);
#endif
  return 0;
}

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY
