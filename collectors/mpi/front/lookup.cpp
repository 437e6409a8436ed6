#include "collectors/mpi/front/lookup.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>

#include "collectors/mpi/calls.hpp"
#include "collectors/mpi/front/imports.hpp"

namespace waitline::probe {
namespace {

/// A program that takes a function's address has a stub for it, which would lead back to the probe.
bool is_import_stub(void* symbol) {
  Dl_info object{};
  void* entry = nullptr;
  return dladdr1(symbol, &object, &entry, RTLD_DL_SYMENT) != 0 && entry != nullptr &&
         static_cast<ElfW(Sym)*>(entry)->st_shndx == SHN_UNDEF;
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
    void* symbol = next_dlsym()(library, name);
    // The library stays open, since the probe keeps the address.
    if (symbol != nullptr && !is_in_probe(symbol)) return symbol;
    dlclose(library);
  }
  return nullptr;
}

}  // namespace

SymbolLookup next_dlsym() {
  static constinit std::atomic<SymbolLookup> known = nullptr;
  if (const SymbolLookup found = known.load(std::memory_order_relaxed)) return found;
#if defined(__x86_64__)
  constexpr const char* kFirstVersion = "GLIBC_2.2.5";
#else
  constexpr const char* kFirstVersion = "GLIBC_2.17";
#endif
  const auto own = reinterpret_cast<SymbolLookup>(dlvsym(RTLD_DEFAULT, "dlsym", kFirstVersion));
  // Another preloaded library may wrap it too.
  const auto next = reinterpret_cast<SymbolLookup>(own(RTLD_NEXT, "dlsym"));
  known.store(next != nullptr ? next : own, std::memory_order_relaxed);
  return known.load(std::memory_order_relaxed);
}

const char* probe_file() {
  Dl_info own{};
  return dladdr(reinterpret_cast<void*>(&is_import_stub), &own) != 0 ? own.dli_fname : "";
}

bool is_in_probe(void* symbol) {
  Dl_info other{};
  return dladdr(symbol, &other) != 0 && other.dli_fname == probe_file();
}

void hide_missing_calls(bool may_be_private) {
  static constinit void* library = nullptr;
  if (library != nullptr) return;
  constexpr const char* kUnwrapped = "PMPI_Comm_rank";
  void* function = may_be_private ? find_next(kUnwrapped) : next_dlsym()(RTLD_NEXT, kUnwrapped);
  if (Dl_info found{}; function != nullptr && dladdr(function, &found) != 0)
    library = dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (library != nullptr) {
    withdraw_exports([](const char* name) {
      return is_mpi_name(name) && next_dlsym()(library, name) == nullptr && next_dlsym()(RTLD_NEXT, name) == nullptr &&
             call_named(name);
    });
  }
  dlerror();
}

void* find_next(const char* name) {
  void* symbol = next_dlsym()(RTLD_NEXT, name);
  // A probe that was loaded into a running program comes last, and hides nothing.
  if (symbol == nullptr) symbol = next_dlsym()(RTLD_DEFAULT, name);
  if (symbol == nullptr || is_in_probe(symbol) || is_import_stub(symbol)) symbol = find_in_private_libraries(name);
  dlerror();  // leaves no failure of the probe's for the program to find
  return symbol;
}

ring::Text<128> describe_library() {
  static std::array<char, 16384> version;  // MPICH writes up to 8,192 bytes
  int length = 0;
  auto* get_version = reinterpret_cast<int (*)(char*, int*)>(find_next("PMPI_Get_library_version"));
  if (get_version == nullptr || get_version(version.data(), &length) != 0) return {"unknown"};
  ring::Text<128> line{};
  std::memcpy(line.data(), version.data(), std::min(line.size() - 1, std::strcspn(version.data(), "\n")));
  std::ranges::replace(line, '\t', ' ');
  return line;
}

const char* library_family() {
  // Either may be built for the standard's own binary interface, which is a third.
  Dl_info library{};
  if (dladdr(find_next("PMPI_Init"), &library) != 0 && std::strstr(library.dli_fname, "libmpi_abi") != nullptr)
    return nullptr;
  if (find_next("ompi_mpi_comm_world") != nullptr) return "openmpi";
  const ring::Text<128> description = describe_library();
  for (const char* name : {"MPICH", "MVAPICH", "Intel(R) MPI"}) {
    if (std::strstr(description.data(), name) != nullptr) return "mpich";
  }
  return nullptr;
}

}  // namespace waitline::probe
