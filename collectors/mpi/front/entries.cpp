// The functions that the probe exports. Each jumps on to the back end's wrapper, or on an unknown MPI to the function
// that it hides. Handles differ in size between libraries, so every argument passes as a whole register.
//
// PMPI_X is exported too, because Fortran bindings and other tools call it directly.
#include <dlfcn.h>
#include <pthread.h>

#include <atomic>

#include "collectors/mpi/front/backend.hpp"
#include "collectors/mpi/front/imports.hpp"
#include "collectors/mpi/front/lookup.hpp"
#include "collectors/mpi/step_aside.hpp"

#define PARAMETER(name, index) std::uintptr_t a##index
#include "collectors/mpi/parameters.hpp"

namespace waitline::probe {
namespace {

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
constinit Backend backend{find_next};
constinit std::array<std::array<std::atomic<void*>, kProfilingNames.size()>, 2> targets{};
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

void load_backend() {
  const char* off = std::getenv("WAITLINE_OFF");
  if (off != nullptr && *off != '\0' && *off != '0') return;
  const char* family = library_family();
  if (family == nullptr)
    return step_aside("its MPI library is not Open MPI, MPICH or of their kind", describe_library().data());
  ring::Text<64> file{};
  std::snprintf(file.data(), file.size(), "libwaitline-%s.so", family);
  void* library = dlopen(file.data(), RTLD_NOW | RTLD_LOCAL);  // beside this one, by its run path
  void* entry = library == nullptr ? nullptr : dlsym(library, kBackendEntry);
  if (entry == nullptr) return step_aside("Waitline was built without support for its MPI library", dlerror());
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

void* wrapper_for(const char* name) {
  const Interface interface = *name == 'P' ? Interface::kPMPI : Interface::kMPI;
  if (std::strncmp(name + raw(interface), "MPI_", 4) != 0) return nullptr;
  for (std::size_t call = 0; call < kProfilingNames.size(); ++call) {
    if (std::strcmp(name + raw(interface), name_of(static_cast<Call>(call))) == 0)
      return backend.wrappers[raw(interface)][call];
  }
  return nullptr;
}

/// `waitline attach` loads the probe into a job that runs, at any point in it. So this calls nothing that touches MPI's
/// state, and the watching starts in the program's next call.
[[gnu::constructor]] void join_running_job() {
  if (dlsym(dlopen(nullptr, RTLD_LAZY), "waitline_mark_region") != nullptr) return;  // it was preloaded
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
#define CALL_OF_MPI_4 CALL
#include "collectors/mpi/calls.def"

extern "C" [[gnu::visibility("default")]] void waitline_mark_region(const char* name) {
  if (backend.mark_region != nullptr) backend.mark_region(name);
}

}  // namespace waitline::probe
