// The back end's wrappers. Each hands its arguments, and the function that it hides, to its handler.
//
// MPI_X goes on to the next MPI_X, so that another tool in the chain still sees the call.
#include "collectors/mpi/finalization.hpp"
#include "collectors/mpi/handlers/implied.hpp"
#include "collectors/mpi/handlers/plain_messages.hpp"
#include "collectors/mpi/handlers/plain_requests.hpp"
#include "collectors/mpi/parameters.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY {
namespace {

template <class... Types>
std::tuple<Types...> parameters_of(int (* /*function*/)(Types...)) {
  return {};
}

template <class... Arguments>
[[gnu::always_inline]] inline auto next_function(Call call, Interface interface, Arguments... /*arguments*/) {
  return reinterpret_cast<int (*)(Arguments...)>(next_functions[{call, interface}]);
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

/// Null if the call is to pass unseen.
[[gnu::always_inline]] inline Process* watching(Caller caller) {
  Process* process = watched_process.load(std::memory_order_acquire);
  if (process == nullptr && is_injected) [[unlikely]]
    process = start_watching_late();
  if (process == nullptr || is_nested(caller)) [[unlikely]]
    return nullptr;
  if (this_thread.thread == nullptr && register_thread(*process) == nullptr) [[unlikely]] {
    // Its messages would pass unseen, and all later ones pair wrongly.
    watched_process.store(nullptr);
    return nullptr;
  }
  return process;
}

template <class Records, class Work>
[[gnu::always_inline]] inline int watch(Call which, Role role, Caller caller, Process& process, Records records,
                                        const Work& work) {
  Thread& thread = *this_thread.thread;
  this_thread.outermost = caller;
  int result = MPI_SUCCESS;
  {
    const ring::PathIndex path =
        records ? thread.paths.find(which, caller, process.paths, process.clock) : ring::PathIndex{};
    process.lock.lock();
    CallScope call(process, thread, path, role, records);
    result = work(call);
  }
  this_thread.outermost.stack = nullptr;
  return result;
}

/// Programs make these millions of times, so each gets a copy of all that it needs. That takes long to compile.
constexpr bool is_frequent(Call call) {
  using enum Call;
  constexpr std::array kFrequent{kSend,    kRecv,    kIsend, kIrecv,  kSendrecv, kWait,
                                 kWaitall, kWaitany, kTest,  kIprobe, kAllreduce};
  return std::ranges::find(kFrequent, call) != kFrequent.end();
}

/// `Records` is a constant where a call has a copy for each case.
template <Call kCall, class Records, class Handler, class... Arguments>
[[gnu::flatten, gnu::noinline]] int watch_frequent(Caller caller, Process& process, int (*next)(Arguments...),
                                                   Records records, Handler handler, Arguments... arguments) {
  constexpr Role kRole = role_of(name_of(kCall));
  return watch(kCall, kRole, caller, process, records,
               [&](CallScope& call) { return handler(call, next, arguments...); });
}

template <Call kCall, class Handler, class... Arguments>
[[gnu::always_inline]] inline int intercept_frequent(Caller caller, int (*next)(Arguments...), Handler handler,
                                                     Arguments... arguments) {
  Process* process = watching(caller);
  if (process == nullptr) [[unlikely]]
    return next(arguments...);
  const bool records = process->header.listening.load(std::memory_order_relaxed);
  if constexpr (kCall == Call::kSend || kCall == Call::kRecv) {
    if (is_plain(*process, arguments...)) [[likely]] {
      if (records && can_record_plainly<kCall>(*process)) [[likely]]
        return record_plain<kCall>(caller, *process, next, arguments...);
      if (!records && process->dormant) return count_plain<kCall>(caller, *process, next, arguments...);
    }
  }
  if (records) [[likely]] {
    std::optional<int> result;
    if constexpr (kCall == Call::kIsend || kCall == Call::kIrecv)
      result = start_plain<kCall>(caller, *process, next, arguments...);
    if constexpr (kCall == Call::kWait) result = wait_plain<kCall>(caller, *process, next, 1, arguments...);
    if constexpr (kCall == Call::kWaitall) result = wait_plain<kCall>(caller, *process, next, arguments...);
    if (result) [[likely]]
      return *result;
  }
  if constexpr (kCall == Call::kSend || kCall == Call::kRecv || kCall == Call::kIsend || kCall == Call::kIrecv) {
    return records ? watch_frequent<kCall>(caller, *process, next, std::true_type{}, handler, arguments...)
                   : watch_frequent<kCall>(caller, *process, next, std::false_type{}, handler, arguments...);
  } else {
    return watch_frequent<kCall>(caller, *process, next, records, handler, arguments...);
  }
}

/// A handler with its arguments, so that all other calls share one copy of watch().
class Work {
 public:
  template <class Closure>
  explicit Work(const Closure* closure)
      : closure_(closure),
        run_([](const void* own, CallScope& call) { return (*static_cast<const Closure*>(own))(call); }) {}
  int operator()(CallScope& call) const { return run_(closure_, call); }

 private:
  const void* closure_;
  int (*run_)(const void*, CallScope&);
};

[[gnu::noinline]] Process* watching_other(Caller caller) { return watching(caller); }

[[gnu::noinline]] int watch_other(Call call, Role role, Caller caller, Process& process, Work work) {
  return watch(call, role, caller, process, bool{process.header.listening.load(std::memory_order_relaxed)}, work);
}

template <class... Arguments>
[[gnu::noinline]] int intercept_other(
    Call which, Role role, Interface interface, Caller caller,
    std::type_identity_t<int (*)(CallScope&, int (*)(Arguments...), Arguments...)> handler, Arguments... arguments) {
  const auto next = next_function(which, interface, arguments...);
  Process* process = watching_other(caller);
  if (process == nullptr) return next(arguments...);
  const auto work = [&](CallScope& call) { return handler(call, next, arguments...); };
  return watch_other(which, role, caller, *process, Work(&work));
}

/// Libraries communicate from their delete callbacks. Those calls are the program's, and this one is what remains.
int free_communicator(Caller caller, int (*next)(MPI_Comm*), MPI_Comm* handle) {
  Process* process = watching_other(caller);
  if (process == nullptr || handle == nullptr) return next(handle);
  Thread& thread = *this_thread.thread;
  MPI_Comm freed = *handle;
  process->lock.lock();
  const Communicator* known = process->communicators.find_other(freed);
  const std::uint64_t id = known != nullptr ? known->id : 0;
  process->lock.unlock();
  const bool is_inner = std::exchange(thread.is_freeing, true);
  const Ticks entered = read_ticks(process->clock);
  const int result = next(handle);
  thread.is_freeing = is_inner;
  process->lock.lock();
  // Another thread may have been given the same handle meanwhile.
  if (const Communicator* now = process->communicators.find_other(freed);
      result == MPI_SUCCESS && now != nullptr && now->id == id)
    process->communicators.forget(freed);
  process->lock.unlock();
  const auto work = [&](CallScope& call) {
    call.has_run_since(std::max(entered, thread.slot->since.load(std::memory_order_relaxed)));
    return result;
  };
  return is_inner ? result : watch_other(Call::kComm_free, Role::kTimed, caller, *process, Work(&work));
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

template <Call kCall, class Handler, class... Arguments>
[[gnu::always_inline]] inline int wrap(Interface interface, Caller caller, [[maybe_unused]] Handler handler,
                                       Arguments... arguments) {
  const auto next = [&] { return next_function(kCall, interface, arguments...); };
  if constexpr (kCall == Call::kInit || kCall == Call::kInit_thread) {
    return initialise<kCall>(caller, next(), arguments...);
  } else if constexpr (kCall == Call::kAbort) {
    return abort_job(next(), arguments...);
  } else if constexpr (kCall == Call::kFinalize) {
    Process* process = watching_other(caller);
    return process != nullptr ? finalize(caller, *process, next()) : next()();
  } else if constexpr (kCall == Call::kComm_free) {
    return free_communicator(caller, next(), arguments...);
  } else if constexpr (is_frequent(kCall)) {
    return intercept_frequent<kCall>(caller, next(), handler, arguments...);
  } else {
    constexpr Role kRole = role_of(name_of(kCall));
    return intercept_other(kCall, kRole, interface, caller, handler, arguments...);
  }
}

#define CALLER                                                     \
  Caller {                                                         \
    reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)), \
        static_cast<const std::uintptr_t*>(__builtin_dwarf_cfa())  \
  }
// Among so many, the compiler would run out of its allowance for inlining, and the short way would cost half as much
// again.
#define WRAPPER(name, handler, parameters, arguments)                                                          \
  constexpr auto kHandle##name = [](CallScope& call, auto... all) { return handlers::handler(call, all...); }; \
  template <Interface kInterface>                                                                              \
  [[gnu::flatten]] int wrapper_##name parameters {                                                             \
    return wrap<Call::k##name> arguments;                                                                      \
  }
#define ANY_CALL(name, count, handler) \
  WRAPPER(name, handler, (PARAMETERS_##count(name)), (kInterface, CALLER, kHandle##name ARGUMENTS_##count))
#if MPI_VERSION >= 4
#define LARGE_CALL CALL
#else
#define LARGE_CALL(...)
#endif

#define PARAMETER(name, index) std::tuple_element_t<index, decltype(parameters_of(&PMPI_##name))> a##index
#define CALL ANY_CALL
#define WORD_CALL(...)
#include "collectors/mpi/calls.def"
#undef WORD_CALL
#undef CALL
#undef PARAMETER

#define PARAMETER(name, index) Word a##index
#define CALL(...)
#define WORD_CALL ANY_CALL
#include "collectors/mpi/calls.def"  // NOLINT(readability-duplicate-include)
#undef WORD_CALL
#undef CALL

void* wrapper_of(Entry entry) {
  switch (entry.call) {
#define WORD_CALL CALL
#define CALL(name, parameters, handler)                                                                 \
  case Call::k##name:                                                                                   \
    return reinterpret_cast<void*>(entry.interface == Interface::kMPI ? wrapper_##name<Interface::kMPI> \
                                                                      : wrapper_##name<Interface::kPMPI>);
#include "collectors/mpi/calls.def"  // NOLINT(readability-duplicate-include)
    default:
      return nullptr;
  }
}

}  // namespace

extern constinit const Backend kBackend{wrapper_of, mark_region, note_unload, stop_watching};

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY
