// The functions that the probe exports. Each jumps on to the back end's wrapper, or on an unknown MPI to the function
// that it hides. Handles differ in size between libraries, so every argument passes as a whole register.
//
// PMPI_X is exported too, because Fortran bindings and other tools call it directly.
#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <climits>

#include "collectors/mpi/front/backend.hpp"
#include "collectors/mpi/front/imports.hpp"
#include "collectors/mpi/front/lookup.hpp"
#include "collectors/mpi/ring_setup.hpp"
#include "collectors/openmp/gnu_runtime.hpp"
#include "collectors/openmp/team.hpp"

#define PARAMETER(name, index) std::uintptr_t a##index
#include "collectors/mpi/parameters.hpp"

namespace waitline::probe {
namespace {

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
constinit Backend backend{find_next, openmp::watch};
constinit std::array<std::array<std::atomic<void*>, kProfilingNames.size()>, 2> targets{};
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

void load_backend() {
  if (!backend.injected) hide_missing_calls(true);
  if (is_switched_off()) return;
  const char* family = library_family();
  if (family == nullptr)
    return step_aside("its MPI library is not Open MPI, MPICH or of their kind", describe_library().data());
  // By its full name: a sanitizer's dlopen would not search the probe's run path.
  const char* probe = probe_file();
  const char* slash = std::strrchr(probe, '/');
  ring::Text<PATH_MAX> file{};
  std::snprintf(file.data(), file.size(), "%.*slibwaitline-%s.so",
                slash == nullptr ? 0 : static_cast<int>(slash - probe) + 1, probe, family);
  void* library = dlopen(file.data(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : next_dlsym()(library, kBackendEntry);
  if (entry == nullptr) return step_aside("Waitline's back end for its MPI library cannot be loaded", dlerror());

  reinterpret_cast<BackendEntry>(entry)(backend);
}

int no_such_function() { return 1; }

[[gnu::noinline]] void* resolve(Call call, Interface interface) {
  const int error = errno;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_backend);
  void* target = backend.wrappers[raw(interface)][raw(call)];
  if (target == nullptr) target = find_next(name_of(call, interface == Interface::kPMPI));
  targets[raw(interface)][raw(call)].store(target, std::memory_order_release);
  errno = error;
  return target != nullptr ? target : reinterpret_cast<void*>(no_such_function);
}

/// It must compile to a jump, so that the wrapper sees the program as its caller.
template <class... Arguments>
[[gnu::always_inline]] inline int forward(Call call, Interface interface, Arguments... arguments) {
  void* target = targets[raw(interface)][raw(call)].load(std::memory_order_acquire);
  if (target == nullptr) [[unlikely]]
    target = resolve(call, interface);
  return reinterpret_cast<int (*)(Arguments...)>(target)(arguments...);
}

void* next_dlclose() {
  // A probe that was loaded into a running program comes last, and hides nothing.
  return next_dlsym()(backend.injected ? RTLD_DEFAULT : RTLD_NEXT, "dlclose");
}

int close_library(void* library) {
  const int result = reinterpret_cast<int (*)(void*)>(next_dlclose())(library);
  if (backend.note_unload != nullptr) backend.note_unload();
  return result;
}

void* wrapper_for(const char* name) {
  if (std::strcmp(name, "dlclose") == 0) return reinterpret_cast<void*>(close_library);
  const std::optional<Call> call = call_named(name);
  return call ? backend.wrappers[raw(*name == 'P' ? Interface::kPMPI : Interface::kMPI)][raw(*call)] : nullptr;
}

/// Julia and ctypes ask the MPI library itself for its functions, which passes the preload by.
[[gnu::noinline]] void* look_up_call(void* library, const char* name, Call call) {
  void* found = next_dlsym()(library, name);
  if (found == nullptr) return nullptr;
  if (is_in_probe(found)) return find_next(name) != nullptr ? found : next_dlsym()(RTLD_NEXT, name);
  if (library == RTLD_DEFAULT) return found;
  // Only an entry that leads to the very same function may stand in for it.
  for (const char* entry : {name, name_of(call, true)}) {
    if (find_next(entry) == found) return next_dlsym()(dlopen(probe_file(), RTLD_LAZY | RTLD_NOLOAD), entry);
  }
  return found;
}

void greet_if_python() {
  const int error = errno;
  if (!is_switched_off() && next_dlsym()(dlopen(nullptr, RTLD_LAZY), "Py_Initialize") != nullptr) {
    const FileDescriptor connection = ring::connect_to(socket_name());
    if (std::getenv("WAITLINE_SOCKET") != nullptr) ring::let_collector_read(connection);
    ring::send_with_file(connection, ring::kPythonGreeting, -1);
  }
  dlerror();
  errno = error;
}

/// `waitline attach` loads the probe into a job that runs, at any point in it. So this calls nothing that touches MPI's
/// state, and the watching starts in the program's next call.
[[gnu::constructor]] void join_running_job() {
  const bool was_preloaded = next_dlsym()(dlopen(nullptr, RTLD_LAZY), "waitline_mark_region") != nullptr;
  openmp::follow_gnu_runtime();
  if (was_preloaded) greet_if_python();
  if (was_preloaded) return hide_missing_calls(false);
  dlerror();
  backend.injected = true;
  resolve(Call::kInit, Interface::kMPI);
  redirect_imports(wrapper_for);
}

}  // namespace

#define ENTRY(prefix, name, parameters)                                                          \
  extern "C" [[gnu::visibility("default")]] int prefix##_##name(PARAMETERS_##parameters(name)) { \
    return forward(Call::k##name, Interface::k##prefix ARGUMENTS_##parameters);                  \
  }
#define CALL(name, parameters, handler) ENTRY(MPI, name, parameters) ENTRY(PMPI, name, parameters)
#define LARGE_CALL CALL
#define WORD_CALL CALL
#include "collectors/mpi/calls.def"

/// It must compile to a jump too: what RTLD_NEXT and RTLD_DEFAULT mean depends on the caller.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
extern "C" [[gnu::visibility("default")]] void* dlsym(void* library, const char* name) noexcept {
  // Whoever loads a library asks for one of its functions next.
  if (library != RTLD_NEXT && library != RTLD_DEFAULT) openmp::follow_gnu_runtime();
  const std::optional<Call> call = library != RTLD_NEXT ? call_named(name) : std::nullopt;
  return call ? look_up_call(library, name, *call) : next_dlsym()(library, name);
}

extern "C" [[gnu::visibility("default")]] int dlclose(void* library) noexcept { return close_library(library); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

extern "C" [[gnu::visibility("default")]] void waitline_mark_region(const char* name) {
  if (backend.mark_region != nullptr) backend.mark_region(name);
}

}  // namespace waitline::probe
