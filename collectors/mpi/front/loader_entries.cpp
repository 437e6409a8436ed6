#include "collectors/mpi/front/loader_entries.hpp"

#include <dlfcn.h>

#include "collectors/loader/scope.hpp"
#include "collectors/mpi/front/routing.hpp"
#include "collectors/mpi/ring_setup.hpp"

namespace waitline::probe {
namespace {

/// Whether RTLD_NEXT, asked from this code, would stop at the probe's definition.
bool is_probe_next(const void* caller, SymbolName name) {
  bool has_passed_caller = false;
  for (const link_map* map = first_object(); map != &probe_object(); map = map->l_next) {
    if (has_passed_caller && LoadedObject(*map).find(name)) return false;
    has_passed_caller = has_passed_caller || may_hold(*map, caller);
  }
  return has_passed_caller;
}

/// RTLD_DEFAULT also searches the libraries that were loaded together with its caller.
void* find_beside(const void* caller, SymbolName name) {
  if (startup_holder_of(caller) != nullptr) return nullptr;
  const Providers providers({&name, 1});
  void* found = nullptr;
  AllObjects::with_lock([&](const AllObjects& objects) {
    if (const link_map* holder = objects.holder_of(caller)) found = Scope(objects, providers, *holder).find_local(name);
  });
  return found;
}

/// What dlsym would give without the probe. It leaves an error for dlerror() only if it finds nothing.
void* look_up_past_probe(void* library, const char* name, const void* caller) {
  void* found = library == RTLD_NEXT ? nullptr : next_dlsym()(library, name);
  if (library != RTLD_NEXT && !may_hold(probe_object(), found)) return found;
  void* beside = library == RTLD_DEFAULT ? find_beside(caller, name) : nullptr;
  found = next_dlsym()(RTLD_NEXT, name);
  if (found != nullptr || beside == nullptr) return found;
  dlerror();
  return beside;
}

/// Julia and ctypes ask the MPI library itself for its functions, which passes the preload by.
[[gnu::noinline]] void* look_up_entry(void* library, const char* name, Entry entry, const void* caller) {
  void* found = look_up_past_probe(library, name, caller);
  if (found == nullptr) return nullptr;
  const KeptErrno kept;
  // In most libraries, MPI_X is another name of PMPI_X. That serves where a tool has taken the first.
  const std::array names{entry, Entry{entry.call, Interface::kPMPI}};
  if (startup_holder_of(found) != nullptr) {
    // The program's own imports hold the exported entry, and it may compare the two.
    for (const Entry same : names) {
      const Definition fixed = find_at_startup(same.name());
      if (fixed.address == found && !fixed.is_versioned) return LoadedObject(probe_object()).find(same.name()).address;
    }
    return wrapper_or(entry, found);
  }
  check_library_is_loaded();
  AllObjects::with_lock([&](const AllObjects& objects) {
    if (const link_map* holder = objects.holder_of(found)) adopt_library(*holder);
    if (entry.initialises()) note_if_unwatched(objects, found);
  });
  return wrapper_or(entry, found);
}

[[gnu::noinline]] bool is_probes_business(void* library, const char* name, const void* caller) {
  if (!entry_named(name) || is_switched_off() || is_behind_other_probe()) return false;
  const bool is_exported = bool{LoadedObject(probe_object()).find(name)};
  if (library == RTLD_NEXT) return is_exported && is_probe_next(caller, name);
  return library != RTLD_DEFAULT || is_exported;
}

[[gnu::noinline]] void* look_up_entry(void* library, const char* name, const void* caller) {
  const std::optional<Entry> entry = entry_named(name);
  return entry ? look_up_entry(library, name, *entry, caller) : nullptr;
}

using Close = int (*)(void*);

Close next_dlclose() {
  static constinit std::atomic<void*> known = nullptr;
  if (known.load(std::memory_order_relaxed) == nullptr)
    known.store(find_at_startup("dlclose").address, std::memory_order_relaxed);
  return reinterpret_cast<Close>(known.load(std::memory_order_relaxed));
}

}  // namespace

int close_library(void* library) noexcept {
  if (!has_library() || library == nullptr) return next_dlclose()(library);
  // A handle is the object's place in the loader's list. Others go only if it does.
  const void* dynamic_section = static_cast<const link_map*>(library)->l_ld;
  const int result = next_dlclose()(library);
  const KeptErrno kept;
  if (is_mapped(dynamic_section)) return result;
  forget_callers();
  check_library_is_loaded();
  if (const Backend* family = backend()) family->note_unload();
  return result;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
/// It must compile to a jump: what RTLD_NEXT and RTLD_DEFAULT mean depends on the caller.
extern "C" [[gnu::visibility("default")]] void* dlsym(void* library, const char* name) noexcept {
  if (is_mpi_name(name) && is_probes_business(library, name, __builtin_return_address(0))) [[unlikely]]
    return look_up_entry(library, name, __builtin_return_address(0));
  return next_dlsym()(library, name);
}

extern "C" [[gnu::visibility("default")]] int dlclose(void* library) noexcept { return close_library(library); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace waitline::probe
