// The back end's wrappers. Each finds the function that it hides, and hands both to its handler.
//
// MPI_X goes on to the next MPI_X, so that another tool in the chain still sees the call.
#include "collectors/mpi/implied_handlers.hpp"
#include "collectors/mpi/plain_messages.hpp"
#include "collectors/mpi/request_handlers.hpp"

#define PARAMETER(name, index) std::tuple_element_t<index, decltype(parameters_of(&PMPI_##name))> a##index
#include "collectors/mpi/parameters.hpp"

namespace waitline::probe {
namespace {

template <class... Types>
std::tuple<Types...> parameters_of(int (* /*function*/)(Types...)) {
  return {};
}

template <Call kCall, Interface kInterface, class... Arguments>
[[gnu::always_inline]] inline auto next_function(Arguments... /*arguments*/) {
  using Function = int (*)(Arguments...);
  static constinit std::atomic<Function> known = nullptr;
  Function next = known.load(std::memory_order_relaxed);
  if (next != nullptr) [[likely]]
    return next;
  next = reinterpret_cast<Function>(front->find_next(name_of(kCall, kInterface == Interface::kPMPI)));
  known.store(next, std::memory_order_relaxed);
  return next != nullptr ? next : +[](Arguments...) -> int { return MPI_ERR_OTHER; };
}

/// An error handler may have left a wrapper by an exception or longjmp, so a flag alone would not do.
[[gnu::always_inline]] inline bool is_nested(Caller caller) {
  const Caller outer = this_thread.outermost;
  if (outer.stack == nullptr || caller.stack >= outer.stack) return false;
#if defined(__x86_64__)
  return outer.stack[-1] == outer.return_address;
#else
  return true;
#endif
}

/// `Records` is a constant where a call has a copy for each case.
template <Call kCall, class Records, class Handler, class... Arguments>
[[gnu::flatten, gnu::noinline]] int watch(Caller caller, Process& process, int (*next)(Arguments...), Records records,
                                          Handler handler, Arguments... arguments) {
  Thread& thread = *this_thread.thread;
  constexpr Role kRole = role_of(name_of(kCall));
  this_thread.outermost = caller;
  int result = MPI_SUCCESS;
  {
    const ring::PathIndex path =
        records ? thread.paths.find(kCall, caller, process.paths, process.clock) : ring::PathIndex{};
    CallScope call(process, thread, path, kRole, records);
    result = handler(call, next, arguments...);
  }
  this_thread.outermost.stack = nullptr;
  return result;
}

template <Call kCall, class Handler, class... Arguments>
[[gnu::always_inline]] inline int intercept(Caller caller, int (*next)(Arguments...), Handler handler,
                                            Arguments... arguments) {
  Process* process = watched_process.load(std::memory_order_acquire);
  if (process == nullptr && front->injected) [[unlikely]]
    process = start_watching_late();
  if (process == nullptr || is_nested(caller)) [[unlikely]]
    return next(arguments...);
  if (this_thread.thread == nullptr && register_thread(*process) == nullptr) [[unlikely]] {
    // Its messages would pass unseen, and all later ones pair wrongly.
    watched_process.store(nullptr);
    return next(arguments...);
  }
  const bool records = process->header.listening.load(std::memory_order_relaxed);
  if constexpr (kCall == Call::kSend || kCall == Call::kRecv) {
    if (is_plain(*process, arguments...)) [[likely]] {
      if (records && can_record_plainly<kCall>(*process)) [[likely]]
        return record_plain<kCall>(caller, *process, next, arguments...);
      if (!records && process->dormant) return count_plain<kCall>(caller, *process, next, arguments...);
    }
  }
  if constexpr (kCall == Call::kSend || kCall == Call::kRecv || kCall == Call::kIsend || kCall == Call::kIrecv) {
    return records ? watch<kCall>(caller, *process, next, std::true_type{}, handler, arguments...)
                   : watch<kCall>(caller, *process, next, std::false_type{}, handler, arguments...);
  } else {
    return watch<kCall>(caller, *process, next, records, handler, arguments...);
  }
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
int abort_job(int (*next)(MPI_Comm, int), MPI_Comm comm, int code) {
  if (Process* process = watched_process.load(std::memory_order_acquire)) {
    process->header.abort_code.store(code);
    process->header.aborted.store(true);
  }
  return next(comm, code);
}

template <Call kCall, class Next, class Handler, class... Arguments>
[[gnu::always_inline]] inline int wrap(Caller caller, Next next, [[maybe_unused]] Handler handler,
                                       Arguments... arguments) {
  if constexpr (kCall == Call::kInit || kCall == Call::kInit_thread) {
    return initialise<kCall>(caller, next, arguments...);
  } else if constexpr (kCall == Call::kAbort) {
    return abort_job(next, arguments...);
  } else {
    return intercept<kCall>(caller, next, handler, arguments...);
  }
}

#define CALLER                                                     \
  Caller {                                                         \
    reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)), \
        static_cast<const std::uintptr_t*>(__builtin_dwarf_cfa())  \
  }
#define DROP_FIRST(first, ...) __VA_ARGS__
#define WITHOUT_COMMA(...) DROP_FIRST(__VA_ARGS__)

#define CALL(name, parameters, handler)                                                                        \
  constexpr auto kHandle##name = [](CallScope& call, auto... all) { return handlers::handler(call, all...); }; \
  template <Interface kInterface>                                                                              \
  [[gnu::flatten]] int wrapper_##name(PARAMETERS_##parameters(name)) {                                         \
    const auto next = next_function<Call::k##name, kInterface>(WITHOUT_COMMA(ARGUMENTS_##parameters));         \
    return wrap<Call::k##name>(CALLER, next, kHandle##name ARGUMENTS_##parameters);                            \
  }
#if MPI_VERSION >= 4
#define CALL_OF_MPI_4 CALL
#else
#define CALL_OF_MPI_4(...)
#endif
#include "collectors/mpi/calls.def"
#undef CALL

}  // namespace

extern "C" [[gnu::visibility("default")]] void waitline_backend(Backend& backend) {
  front = &backend;
  backend.mark_region = mark_region;
#define CALL(name, parameters, handler)                                                               \
  backend.wrappers[0][raw(Call::k##name)] = reinterpret_cast<void*>(wrapper_##name<Interface::kMPI>); \
  backend.wrappers[1][raw(Call::k##name)] = reinterpret_cast<void*>(wrapper_##name<Interface::kPMPI>);
#include "collectors/mpi/calls.def"  // NOLINT(readability-duplicate-include)
}

}  // namespace waitline::probe
