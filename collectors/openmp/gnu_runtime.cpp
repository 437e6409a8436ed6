#include "collectors/openmp/gnu_runtime.hpp"

#include <algorithm>

#include "collectors/mpi/front/imports.hpp"
#include "collectors/mpi/front/lookup.hpp"
#include "collectors/mpi/ring_setup.hpp"
#include "collectors/openmp/team.hpp"

namespace waitline::probe::openmp {
namespace {

using ring::ConstructKind;
/// Every argument of these functions is an integer or a pointer.
using Word = std::uintptr_t;
using Body = void (*)(void*);

enum class Does : std::uint8_t { kRegion, kBarrier, kAcquire, kRelease, kTask };

struct Function {
  const char* name;
  Does does;
  ConstructKind kind = ConstructKind::kLock;
};

constexpr auto kFunctions = std::to_array<Function>({
    {"GOMP_parallel", Does::kRegion},
    {"GOMP_parallel_reductions", Does::kRegion},
    {"GOMP_parallel_sections", Does::kRegion},
    {"GOMP_parallel_loop_static", Does::kRegion},
    {"GOMP_parallel_loop_dynamic", Does::kRegion},
    {"GOMP_parallel_loop_guided", Does::kRegion},
    {"GOMP_parallel_loop_runtime", Does::kRegion},
    {"GOMP_parallel_loop_nonmonotonic_dynamic", Does::kRegion},
    {"GOMP_parallel_loop_nonmonotonic_guided", Does::kRegion},
    {"GOMP_parallel_loop_nonmonotonic_runtime", Does::kRegion},
    {"GOMP_parallel_loop_maybe_nonmonotonic_runtime", Does::kRegion},
    {"GOMP_barrier", Does::kBarrier},
    {"GOMP_barrier_cancel", Does::kBarrier},
    {"GOMP_loop_end", Does::kBarrier},
    {"GOMP_loop_end_cancel", Does::kBarrier},
    {"GOMP_sections_end", Does::kBarrier},
    {"GOMP_sections_end_cancel", Does::kBarrier},
    {"GOMP_critical_start", Does::kAcquire, ConstructKind::kCritical},
    {"GOMP_critical_name_start", Does::kAcquire, ConstructKind::kCritical},
    {"GOMP_ordered_start", Does::kAcquire, ConstructKind::kOrdered},
    {"omp_set_lock", Does::kAcquire},
    {"omp_set_lock_", Does::kAcquire},
    {"omp_set_nest_lock", Does::kAcquire},
    {"omp_set_nest_lock_", Does::kAcquire},
    {"GOMP_critical_end", Does::kRelease},
    {"GOMP_critical_name_end", Does::kRelease},
    {"GOMP_ordered_end", Does::kRelease},
    {"omp_unset_lock", Does::kRelease},
    {"omp_unset_lock_", Does::kRelease},
    {"omp_unset_nest_lock", Does::kRelease},
    {"omp_unset_nest_lock_", Does::kRelease},
    {"GOMP_task", Does::kTask},
    {"GOMP_taskloop", Does::kTask},
    {"GOMP_taskloop_ull", Does::kTask},
});

struct Runtime {
  std::array<void*, kFunctions.size()> functions;
  int (*thread_number)();
  int (*team_size)();
  int (*default_team_size)();
  int (*active_level)();
  int (*most_active_levels)();
  alignas(64) Body body;  // of the watched region
};

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): wrappers have no other way to their state
constinit Runtime runtime{};

void run_body(void* data) {
  const auto index = static_cast<std::uint32_t>(runtime.thread_number());
  join(index, static_cast<std::uint32_t>(runtime.team_size()));
  runtime.body(data);
  reach_barrier();
  if (index > 0) leave();
}

template <std::size_t kIndex, class... Arguments>
Word call(Arguments... arguments) {
  return reinterpret_cast<Word (*)(Arguments...)>(runtime.functions[kIndex])(arguments...);
}

/// The arguments that a function lacks are words of its caller's stack, which do no harm.
template <std::size_t kIndex>
[[gnu::noinline]] Word run_region(Body body, void* data, Word threads, Word a3, Word a4, Word a5, Word a6, Word a7) {
  const auto wanted = static_cast<std::uint32_t>(threads);
  const bool may_fork = runtime.active_level() < runtime.most_active_levels();
  const bool is_watched = begin_region(reinterpret_cast<Word>(body), !may_fork    ? 1
                                                                     : wanted > 0 ? wanted
                                                                                  : runtime.default_team_size());
  if (is_watched) runtime.body = std::exchange(body, run_body);
  const Word result = call<kIndex>(body, data, threads, a3, a4, a5, a6, a7);
  if (is_watched) pass_barrier(region_address(), ConstructKind::kParallel);
  end_region(is_watched);
  return result;
}

template <std::size_t kIndex, class... Words>
[[gnu::noinline]] Word wrap(Words... arguments) {
  constexpr Function kFunction = kFunctions[kIndex];
  const Word caller = reinterpret_cast<Word>(__builtin_return_address(0)) - 1;
  if constexpr (kFunction.does == Does::kBarrier) reach_barrier();
  if constexpr (kFunction.does == Does::kAcquire) ask_for_lock();
  if constexpr (kFunction.does == Does::kRelease) release_lock(caller);
  if constexpr (kFunction.does == Does::kTask) note_task();
  const Word result = call<kIndex>(arguments...);
  if constexpr (kFunction.does == Does::kBarrier) pass_barrier(caller, ConstructKind::kBarrier);
  if constexpr (kFunction.does == Does::kAcquire) get_lock(caller, kFunction.kind);
  return result;
}

template <std::size_t kIndex>
void* wrapper() {
  if constexpr (kFunctions[kIndex].does == Does::kRegion) {
    return reinterpret_cast<void*>(run_region<kIndex>);
  } else if constexpr (kFunctions[kIndex].does == Does::kTask) {
    return reinterpret_cast<void*>(
        wrap<kIndex, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word>);
  } else {
    return reinterpret_cast<void*>(wrap<kIndex, Word>);
  }
}

void* wrapper_for(const char* name) {
  if (std::strncmp(name, "GOMP_", 5) != 0 && std::strncmp(name, "omp_", 4) != 0) return nullptr;
  const auto wrappers = []<std::size_t... kIndices>(std::index_sequence<kIndices...>) {
    return std::array{wrapper<kIndices>()...};
  }(std::make_index_sequence<kFunctions.size()>());
  for (std::size_t index = 0; index < kFunctions.size(); ++index) {
    if (runtime.functions[index] != nullptr && std::strcmp(name, kFunctions[index].name) == 0) return wrappers[index];
  }
  return nullptr;
}

bool find_runtime() {
  if (runtime.thread_number != nullptr) return true;
  const auto find = [](const char* name) { return reinterpret_cast<int (*)()>(find_next(name)); };
  runtime.team_size = find("omp_get_num_threads");
  runtime.default_team_size = find("omp_get_max_threads");
  runtime.active_level = find("omp_get_active_level");
  runtime.most_active_levels = find("omp_get_max_active_levels");
  if (std::ranges::count(
          std::array{runtime.team_size, runtime.default_team_size, runtime.active_level, runtime.most_active_levels},
          nullptr) > 0)
    return false;
  std::ranges::transform(kFunctions, runtime.functions.begin(),
                         [](const Function& function) { return find_next(function.name); });
  runtime.thread_number = find("omp_get_thread_num");
  return runtime.thread_number != nullptr;
}

void follow() {
  static constinit Loaded seen;
  static constinit Loaded redirected;
  if (const Loaded loaded = Loaded::now(); std::exchange(seen, loaded).additions == loaded.additions) return;
  const std::size_t copies = count_objects_named("/libgomp");
  if (copies == 0 || is_switched_off()) return;
  const bool has_llvms = find_next("__kmpc_fork_call") != nullptr;
  const std::size_t others =
      count_objects_named("/libomp.") + count_objects_named("/libomp-") + count_objects_named("/libiomp");
  if (copies + others > 1) return note_gap(ring::kHasSeveralRuntimes);
  // LLVM's runtime can stand in under this name, and has OMPT.
  if (!has_llvms && find_runtime()) redirect_new_imports(wrapper_for, redirected);
}

}  // namespace

void follow_gnu_runtime() {
  static constinit std::atomic<bool> is_busy = false;
  if (is_busy.exchange(true)) return;
  const int error = errno;
  follow();
  errno = error;
  is_busy.store(false);
}

}  // namespace waitline::probe::openmp
