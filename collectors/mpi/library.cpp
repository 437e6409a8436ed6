#include "collectors/mpi/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace waitline::probe {
namespace {

bool is_in_probe(void* symbol) {
  Dl_info own{};
  Dl_info other{};
  return dladdr(reinterpret_cast<void*>(&is_in_probe), &own) != 0 && dladdr(symbol, &other) != 0 &&
         own.dli_fbase == other.dli_fbase;
}

/// Copies the file name of the n-th loaded object. dlopen() must not be called while the list is walked.
bool loaded_object(int index, ring::Text<1024>& name) {
  struct Search {
    int left;
    ring::Text<1024>& name;
  } search{index, name};
  const auto visit = [](dl_phdr_info* object, std::size_t, void* data) {
    auto& state = *static_cast<Search*>(data);
    if (state.left-- > 0) return 0;
    std::snprintf(state.name.data(), state.name.size(), "%s", object->dlpi_name);
    return 1;
  };
  return dl_iterate_phdr(visit, &search) != 0;
}

void* find_in_private_libraries(const char* name) {
  ring::Text<1024> file{};
  for (int index = 1; loaded_object(index, file); ++index) {
    void* library = dlopen(file.data(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    void* symbol = dlsym(library, name);
    // The library stays open, since the probe keeps the address.
    if (symbol != nullptr && !is_in_probe(symbol)) return symbol;
    dlclose(library);
  }
  return nullptr;
}

template <class Function>
bool bind(Function& function, const char* name) {
  function = reinterpret_cast<Function>(find_next(name));
  return function != nullptr;
}

/// The program may hold its own copy of a predefined object, and then that is the one in use.
template <class Handle>
bool bind_object(Handle& handle, const char* name) {
  handle = static_cast<Handle>(dlsym(RTLD_DEFAULT, name));
  return handle != nullptr || bind(handle, name);
}

}  // namespace

void* find_next(const char* name) {
  void* symbol = dlsym(RTLD_NEXT, name);
  if (symbol == nullptr) symbol = find_in_private_libraries(name);
  dlerror();  // leaves no failure of the probe's for the program to find
  return symbol;
}

bool Library::load() {
  return bind_object(world, "ompi_mpi_comm_world") && bind_object(self, "ompi_mpi_comm_self") &&
         bind_object(null_comm, "ompi_mpi_comm_null") && bind_object(null_request, "ompi_request_null") &&
         bind(comm_rank, "PMPI_Comm_rank") && bind(comm_size, "PMPI_Comm_size") &&
         bind(comm_group, "PMPI_Comm_group") && bind(comm_remote_group, "PMPI_Comm_remote_group") &&
         bind(comm_test_inter, "PMPI_Comm_test_inter") && bind(group_size, "PMPI_Group_size") &&
         bind(translate_ranks, "PMPI_Group_translate_ranks") && bind(group_free, "PMPI_Group_free") &&
         bind(type_size, "PMPI_Type_size_x") && bind(query_thread, "PMPI_Query_thread") &&
         bind(error_class, "PMPI_Error_class") && bind(request_status, "PMPI_Request_get_status");
}

ring::Text<128> Library::describe() {
  std::array<char, 16384> version{};  // MPICH writes up to 8,192 bytes
  int length = 0;
  decltype(&PMPI_Get_library_version) get_version = nullptr;
  if (!bind(get_version, "PMPI_Get_library_version") || get_version(version.data(), &length) != MPI_SUCCESS) {
    return {"unknown"};
  }
  ring::Text<128> line{};
  std::memcpy(line.data(), version.data(), std::min(line.size() - 1, std::strcspn(version.data(), "\n")));
  std::ranges::replace(line, '\t', ' ');
  return line;
}

}  // namespace waitline::probe
