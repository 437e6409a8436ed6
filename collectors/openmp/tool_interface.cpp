// LLVM's and Intel's runtimes call a tool through OMPT. Its numbers are those of the OpenMP 5 standard, since GCC has
// no header for it.
#include "collectors/loader/scope.hpp"
#include "collectors/mpi/ring_setup.hpp"
#include "collectors/openmp/lone_process.hpp"
#include "collectors/openmp/team.hpp"

namespace waitline::probe::openmp {
namespace {

using ring::ConstructKind;
/// An ompt_data_t, which a tool may use as it likes.
using Data = std::uint64_t;
using LookUp = void* (*)(const char* name);

struct Tool {
  int (*initialise)(LookUp, int, Data*);
  void (*finalise)(Data*);
  Data data;
};

enum Callback : std::uint8_t {
  kParallelBegin = 3,
  kParallelEnd = 4,
  kTaskCreate = 5,
  kImplicitTask = 7,
  kMutexReleased = 17,
  kSyncRegion = 23,
  kMutexAcquire = 26,
  kMutexAcquired = 27,
};
enum SyncKind : std::uint8_t { kTaskwait = 5, kTaskgroup = 6, kReduction = 7, kClosingBarrier = 9 };
enum MutexKind : std::uint8_t { kLock = 1, kNestLock = 3, kCritical = 5, kOrdered = 7 };
constexpr int kBegins = 1;
constexpr unsigned kInitialTask = 1;
constexpr unsigned kExplicitTask = 4;
constexpr unsigned kLeague = 0x40000000;
constexpr Data kWatched = 1;

std::uintptr_t call_before(const void* return_address) {
  return return_address == nullptr ? 0 : reinterpret_cast<std::uintptr_t>(return_address) - 1;
}

void on_parallel_begin(Data*, const void*, Data* region, unsigned threads, unsigned flags, const void* caller) {
  // A nested region often gets fewer threads than it asks for. Its implicit task tells how many.
  const bool is_inactive = (flags & kLeague) != 0 || is_in_region();
  *region = begin_region(call_before(caller), is_inactive ? 1 : threads) ? kWatched : 0;
}

void on_parallel_end(const Data* region, Data*, unsigned, const void*) { end_region(*region == kWatched); }

void on_implicit_task(int endpoint, const Data* region, Data*, unsigned threads, unsigned index, unsigned flags) {
  if (endpoint != kBegins || (flags & kInitialTask) != 0) return;
  if (region != nullptr && *region == kWatched) return join(index, threads);
  if (index > 0) return leave();
  if (threads > 1 && is_in_region()) note_gap(ring::kHasNestedTeams);
}

void on_sync_region(int kind, int endpoint, Data*, Data*, const void* caller) {
  if (kind == kTaskwait || kind == kTaskgroup || kind == kReduction) return;
  if (endpoint == kBegins) return reach_barrier();
  if (!leads_region()) return;
  const bool closes = kind == kClosingBarrier || caller == nullptr || call_before(caller) == region_address();
  pass_barrier(closes ? region_address() : call_before(caller),
               closes ? ConstructKind::kParallel : ConstructKind::kBarrier);
}

void on_task_create(Data*, const void*, Data*, unsigned flags, int, const void*) {
  if ((flags & kExplicitTask) != 0) note_task();
}

void on_mutex_acquire(int, unsigned, unsigned, std::uint64_t, const void*) { ask_for_lock(); }

void on_mutex_acquired(int kind, std::uint64_t, const void* caller) {
  if (kind == kLock || kind == kNestLock) get_lock(call_before(caller), ConstructKind::kLock);
  if (kind == kCritical || kind == kOrdered)
    get_lock(call_before(caller), kind == kCritical ? ConstructKind::kCritical : ConstructKind::kOrdered);
}

void on_mutex_released(int, std::uint64_t, const void* caller) { release_lock(call_before(caller)); }

int initialise(LookUp look_up, int, Data*) {
  const auto set = reinterpret_cast<int (*)(int, void*)>(look_up("ompt_set_callback"));
  if (set == nullptr) return 0;
  const auto on = [&](Callback callback, auto* function) { set(callback, reinterpret_cast<void*>(function)); };
  on(kParallelBegin, on_parallel_begin);
  on(kParallelEnd, on_parallel_end);
  on(kImplicitTask, on_implicit_task);
  on(kSyncRegion, on_sync_region);
  on(kTaskCreate, on_task_create);
  on(kMutexAcquire, on_mutex_acquire);
  on(kMutexAcquired, on_mutex_acquired);
  on(kMutexReleased, on_mutex_released);
  return 1;
}

/// The runtime takes one tool only, and looks for these two after it has asked the probe.
bool user_names_a_tool() {
  const char* libraries = std::getenv("OMP_TOOL_LIBRARIES");
  return (libraries != nullptr && *libraries != '\0') || find_first_at_startup("__tsan_init");
}

/// The function that the runtime would have found in place of the probe's. `runtime` is an address in it.
void* find_users_tool(const void* runtime) {
  static constexpr std::array<SymbolName, 1> kName{"ompt_start_tool"};
  if (const Definition found = find_at_startup(kName[0]); found || startup_holder_of(runtime) != nullptr)
    return found.address;
  const Providers providers(kName);
  void* found = nullptr;
  AllObjects::with_lock([&](const AllObjects& objects) {
    if (const link_map* holder = objects.holder_of(runtime)) found = Scope(objects, providers, *holder).find(kName[0]);
  });
  return found;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] Tool* ompt_start_tool(unsigned version, const char* runtime) {
  const KeptErrno kept;
  const auto next = reinterpret_cast<Tool* (*)(unsigned, const char*)>(find_users_tool(runtime));
  Tool* users = next != nullptr ? next(version, runtime) : nullptr;
  // A rank's collector may come later, and a runtime asks for its tool only once.
  if (is_switched_off() || (!may_use_mpi() && !collector_listens())) return users;
  if (users != nullptr || user_names_a_tool()) {
    note_gap(ring::kHasOtherTeams);
    return users;
  }
  static constinit std::atomic<const char*> served = nullptr;
  if (const char* first = nullptr; !served.compare_exchange_strong(first, runtime) && first != runtime) {
    note_gap(ring::kHasSeveralRuntimes);
    return nullptr;
  }
  static constinit Tool own{initialise, [](Data*) {}};
  return &own;
}

}  // namespace waitline::probe::openmp
