// The MPI functions that the probe exports. Each jumps on to a back end's wrapper, or to the function that it hides.
// Handles differ in size between libraries, so every argument passes as a whole register.
//
// PMPI_X is exported too, because Fortran bindings and other tools call it directly.
#include "collectors/mpi/front/routing.hpp"

#define PARAMETER(name, index) std::uintptr_t a##index
#include "collectors/mpi/parameters.hpp"

namespace waitline::probe {
namespace {

/// It must compile to a jump, so that the wrapper sees the program as its caller.
template <class... Arguments>
[[gnu::always_inline]] inline int forward(Entry entry, Arguments... arguments) {
  void* target = fixed_routes[entry];
  if (target == nullptr) [[unlikely]]
    target = route(entry, __builtin_return_address(0));
  return reinterpret_cast<int (*)(Arguments...)>(target)(arguments...);
}

}  // namespace

#define ENTRY(prefix, name, parameters)                                                          \
  extern "C" [[gnu::visibility("default")]] int prefix##_##name(PARAMETERS_##parameters(name)) { \
    return forward({Call::k##name, Interface::k##prefix} ARGUMENTS_##parameters);                \
  }
#define CALL(name, parameters, handler) ENTRY(MPI, name, parameters) ENTRY(PMPI, name, parameters)
#define LARGE_CALL CALL
#define WORD_CALL CALL
#include "collectors/mpi/calls.def"

extern "C" [[gnu::visibility("default")]] void waitline_mark_region(const char* name) {
  if (const Backend* family = backend()) family->mark_region(name);
}

}  // namespace waitline::probe
