// The functions that the probe exports. Each finds the one it hides, and hands both to its handler.
//
// MPI_X goes on to the next MPI_X, so that another tool in the chain still sees the call. PMPI_X is wrapped too,
// because Fortran bindings call it directly.
#include "collectors/mpi/collective_handlers.hpp"
#include "collectors/mpi/request_handlers.hpp"
#include "collectors/mpi/signatures.hpp"

namespace waitline::probe {
namespace {

enum class Interface : bool { kMPI, kPMPI };

template <Call kCall, Interface kInterface, class... Arguments>
[[gnu::always_inline]] inline auto next_function(Arguments... /*arguments*/) {
  using Function = int (*)(Arguments...);
  static constinit std::atomic<Function> known = nullptr;
  Function next = known.load(std::memory_order_relaxed);
  if (next != nullptr) [[likely]]
    return next;
  next = reinterpret_cast<Function>(
      find_next(kInterface == Interface::kMPI ? name_of(kCall) : kProfilingNames[raw(kCall)]));
  known.store(next, std::memory_order_relaxed);
  return next != nullptr ? next : +[](Arguments...) -> int { return MPI_ERR_OTHER; };
}

/// An error handler may have left a wrapper by an exception or longjmp, so a flag alone would not do.
bool is_nested(Caller caller) {
  const Caller outer = this_thread.outermost;
  if (outer.stack == nullptr || caller.stack >= outer.stack) return false;
#if defined(__x86_64__)
  return outer.stack[-1] == outer.return_address;
#else
  return true;
#endif
}

template <Call kCall, class Handler, class... Arguments>
[[gnu::flatten, gnu::noinline]] int intercept(Caller caller, int (*next)(Arguments...), Handler handler,
                                              Arguments... arguments) {
  Process* process = watched_process.load(std::memory_order_acquire);
  if (process == nullptr || is_nested(caller)) [[unlikely]]
    return next(arguments...);
  Thread* thread = this_thread.thread != nullptr ? this_thread.thread : register_thread(*process);
  if (thread == nullptr) [[unlikely]] {
    // Its messages would pass unseen, and all later ones pair wrongly.
    watched_process.store(nullptr);
    return next(arguments...);
  }
  constexpr Role kRole = role_of(name_of(kCall));
  this_thread.outermost = caller;
  int result = MPI_SUCCESS;
  {
    CallScope call(*process, *thread, thread->paths.find(kCall, caller, process->paths, process->clock), kRole);
    result = handler(call, next, arguments...);
  }
  this_thread.outermost = {};
  return result;
}

template <Call kCall, class... Arguments>
int initialise(Caller caller, int (*next)(Arguments...), Arguments... arguments) {
  if (is_nested(caller) || watched_process.load() != nullptr) return next(arguments...);
  this_thread.outermost = caller;
  const BeforeInit before = BeforeInit::take();
  const int result = next(arguments...);
  if (result == MPI_SUCCESS) start_watching(kCall, caller, before);
  this_thread.outermost = {};
  return result;
}

/// It takes no lock and writes no record: programs call it from signal handlers.
template <Call kCall>
int abort_job(Caller /*caller*/, int (*next)(MPI_Comm, int), MPI_Comm comm, int code) {
  if (Process* process = watched_process.load(std::memory_order_acquire)) {
    process->header.abort_code.store(code);
    process->header.aborted.store(true);
  }
  return next(comm, code);
}

}  // namespace

#define CALLER                                                     \
  Caller {                                                         \
    reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)), \
        static_cast<const std::uintptr_t*>(__builtin_dwarf_cfa())  \
  }
#define DROP_FIRST(first, ...) __VA_ARGS__
#define WITHOUT_COMMA(...) DROP_FIRST(__VA_ARGS__)

#define WRAPPER(prefix, name, parameters, body, ...)                                                             \
  extern "C" [[gnu::visibility("default")]] int prefix##_##name(PARAMETERS_##parameters(name)) {                 \
    const auto next = next_function<Call::k##name, Interface::k##prefix>(WITHOUT_COMMA(ARGUMENTS_##parameters)); \
    return body<Call::k##name>(CALLER, next __VA_OPT__(, ) __VA_ARGS__ ARGUMENTS_##parameters);                  \
  }

#define WRAPPERS(name, ...)       \
  WRAPPER(MPI, name, __VA_ARGS__) \
  WRAPPER(PMPI, name, __VA_ARGS__)

#define CALL(name, parameters, handler)                                                                        \
  constexpr auto kHandle##name = [](CallScope& call, auto... all) { return handlers::handler(call, all...); }; \
  WRAPPERS(name, parameters, intercept, kHandle##name)

WRAPPERS(Init, 2, initialise)
WRAPPERS(Init_thread, 4, initialise)
WRAPPERS(Abort, 2, abort_job)
#include "collectors/mpi/calls.def"

}  // namespace waitline::probe
