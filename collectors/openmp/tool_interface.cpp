// LLVM's and Intel's runtimes call a tool through OMPT. Its numbers are those of the OpenMP 5 standard, since GCC has
// no header for it.
#include <dlfcn.h>

#include "collectors/mpi/front/lookup.hpp"
#include "collectors/mpi/ring_setup.hpp"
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

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): callbacks have no other way to their state
int (*most_active_levels)() = nullptr;

std::uintptr_t call_before(const void* return_address) {
  return return_address == nullptr ? 0 : reinterpret_cast<std::uintptr_t>(return_address) - 1;
}

void on_parallel_begin(Data*, const void*, Data* region, unsigned threads, unsigned flags, const void* caller) {
  const bool is_inactive =
      (flags & kLeague) != 0 || (is_in_region() && most_active_levels != nullptr && most_active_levels() < 2);
  *region = begin_region(call_before(caller), is_inactive ? 1 : threads) ? kWatched : 0;
}

void on_parallel_end(const Data* region, Data*, unsigned, const void*) { end_region(*region == kWatched); }

void on_implicit_task(int endpoint, const Data* region, Data*, unsigned threads, unsigned index, unsigned flags) {
  if (endpoint != kBegins || (flags & kInitialTask) != 0) return;
  if (region != nullptr && *region == kWatched) return join(index, threads);
  if (index > 0) leave();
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
  return (libraries != nullptr && *libraries != '\0') || next_dlsym()(RTLD_DEFAULT, "__tsan_init") != nullptr;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] Tool* ompt_start_tool(unsigned version, const char* runtime) {
  const auto next = reinterpret_cast<Tool* (*)(unsigned, const char*)>(next_dlsym()(RTLD_NEXT, "ompt_start_tool"));
  Tool* users = next != nullptr ? next(version, runtime) : nullptr;
  const bool gives_way = users != nullptr || user_names_a_tool() || is_switched_off();
  most_active_levels = reinterpret_cast<int (*)()>(find_next("omp_get_max_active_levels"));
  if (gives_way) note_gap(ring::kHasOtherTeams);
  static constinit Tool own{initialise, [](Data*) {}};
  return gives_way ? users : &own;
}

}  // namespace waitline::probe::openmp
