#include "collectors/openmp/gnu_runtime.hpp"

#include <algorithm>
#include <cstring>

#include "collectors/openmp/lone_process.hpp"
#include "collectors/openmp/team.hpp"

namespace waitline::probe::openmp {
namespace {

using ring::ConstructKind;
/// Every argument of these functions is an integer or a pointer.
using Word = std::uintptr_t;
using Body = void (*)(void*);

enum class Does : std::uint8_t {
  kRegion,
  kBarrier,
  kLoopEnd,
  kLoopEndAndBarrier,
  kCopyStart,
  kAcquire,
  kRelease,
  kTask
};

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
    {"GOMP_loop_end", Does::kLoopEndAndBarrier},
    {"GOMP_loop_end_cancel", Does::kLoopEndAndBarrier},
    {"GOMP_loop_end_nowait", Does::kLoopEnd},
    {"GOMP_single_copy_start", Does::kCopyStart},
    {"GOMP_single_copy_end", Does::kBarrier},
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
  std::array<void*, kFunctions.size()> functions;  // each is set before the first import leads to its wrapper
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
  constexpr bool kIsBarrier = kFunction.does == Does::kBarrier || kFunction.does == Does::kLoopEndAndBarrier;
  if constexpr (kFunction.does == Does::kLoopEnd || kFunction.does == Does::kLoopEndAndBarrier) end_scheduled_loop();
  if constexpr (kIsBarrier || kFunction.does == Does::kCopyStart) reach_barrier();
  if constexpr (kFunction.does == Does::kAcquire) ask_for_lock();
  if constexpr (kFunction.does == Does::kRelease) release_lock(caller);
  if constexpr (kFunction.does == Does::kTask) note_task();
  const Word result = call<kIndex>(arguments...);
  if constexpr (kIsBarrier) pass_barrier(caller, ConstructKind::kBarrier);
  // The thread that is to run the block gets null, and meets the others at its end.
  if constexpr (kFunction.does == Does::kCopyStart)
    result == 0 ? turn_back_from_barrier() : pass_barrier(caller, ConstructKind::kBarrier);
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

constexpr SymbolName kMarkOfGnuInterface = "GOMP_parallel";
/// LLVM's and Intel's runtimes have GCC's interface too, and OMPT.
constexpr SymbolName kMarkOfLlvmInterface = "__kmpc_fork_call";

/// Null unless GCC's is the only runtime.
const link_map* sole_runtime(const AllObjects& objects) {
  const link_map* found = nullptr;
  int runtimes = 0;
  objects.for_each([&](const link_map& map) {
    const LoadedObject object(map);
    const bool is_llvms = bool{object.find(kMarkOfLlvmInterface)};
    if (!is_llvms && !object.find(kMarkOfGnuInterface)) return;
    ++runtimes;
    if (!is_llvms) found = &map;
  });
  if (runtimes > 1) note_gap(ring::kHasSeveralRuntimes);
  return runtimes == 1 ? found : nullptr;
}

bool find_queries(const LoadedObject& library) {
  const auto find = [&](const char* name) { return reinterpret_cast<int (*)()>(library.find(name).address); };
  const Runtime found{.thread_number = find("omp_get_thread_num"),
                      .team_size = find("omp_get_num_threads"),
                      .default_team_size = find("omp_get_max_threads"),
                      .active_level = find("omp_get_active_level"),
                      .most_active_levels = find("omp_get_max_active_levels")};
  const std::array queries{found.thread_number, found.team_size, found.default_team_size, found.active_level,
                           found.most_active_levels};
  if (std::ranges::count(queries, nullptr) > 0) return false;
  // A runtime that has gone took its callers with it, so no import leads to a wrapper now.
  if (found.thread_number != runtime.thread_number) runtime = found;
  return true;
}

/// Returns whether it has changed the import.
bool wrap_import(const AllObjects& objects, const LoadedObject& library, const LoadedObject& importer,
                 const Import& import) {
  if (std::strncmp(import.name, "GOMP_", 5) != 0 && std::strncmp(import.name, "omp_", 4) != 0) return false;
  const auto* function =
      std::ranges::find_if(kFunctions, [&](const Function& one) { return is_same_text(one.name, import.name); });
  if (function == kFunctions.end()) return false;
  const auto index = static_cast<std::size_t>(function - kFunctions.begin());
  void* target = objects.target_of(importer, import);
  if (target == nullptr || target != library.find(import.name, importer.version_of(import)).address) return false;
  if (runtime.functions[index] == nullptr) runtime.functions[index] = target;
  // A wrapper serves one version of its function.
  if (runtime.functions[index] != target) return false;
  const auto wrappers = []<std::size_t... kIndices>(std::index_sequence<kIndices...>) {
    return std::array{wrapper<kIndices>()...};
  }(std::make_index_sequence<kFunctions.size()>());
  import.redirect(wrappers[index]);
  return true;
}

/// Returns whether it has changed an import.
bool wrap_imports(const AllObjects& objects, const link_map& sole) {
  const LoadedObject library(sole);
  bool has_changed = false;
  if (!find_queries(library)) return false;
  objects.for_each_finished([&](const link_map& map) {
    if (&map == &sole) return;
    const LoadedObject importer(map);
    importer.for_each_import(
        [&](const Import& import) { has_changed = wrap_import(objects, library, importer, import) || has_changed; });
  });
  return has_changed;
}

}  // namespace

void follow_gnu_runtime_without_mpi(const AllObjects& objects) {
  if (const link_map* sole = sole_runtime(objects); sole != nullptr && is_watched_without_mpi())
    wrap_imports(objects, *sole);
}

void follow_gnu_runtime() {
  const KeptErrno kept;
  AllObjects::with_lock([](const AllObjects& objects) {
    static constinit std::uint64_t generation_seen = 0;
    if (std::exchange(generation_seen, objects.generation()) == objects.generation()) return;
    if (const link_map* sole = sole_runtime(objects); sole != nullptr && wrap_imports(objects, *sole))
      note_late_library();
  });
}

}  // namespace waitline::probe::openmp
