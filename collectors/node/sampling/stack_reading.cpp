#include "collectors/node/sampling/stack_reading.hpp"

#include "collectors/node/symbols/libraries.hpp"

namespace waitline {
namespace {

/// A thread begins in the C library, and the main one in the program's _start just outside it.
bool has_reached_start(std::span<const CodeAddress> stack) {
  return std::ranges::any_of(stack.last(std::min<std::size_t>(stack.size(), 2)),
                             [](const CodeAddress& frame) { return is_c_library(frame.module->path()); }) &&
         stack.size() > 2;
}

}  // namespace

StackReading::StackReading(std::span<const CodeAddress> stack) {
  // The probe calls a region's code, which may have jumped straight on to the C library.
  bool has_passed_code = false;
  for (const CodeAddress& frame : stack) {
    const std::string& file = frame.module->path();
    if (is_openmp(file)) (has_passed_code ? below_openmp : in_openmp) = true;
    in_mpi = in_mpi || is_mpi(file);
    has_passed_code = has_passed_code || is_probe(file) || !is_runtime(file);
  }
  // A stack that is cut short may have lost the probe's frame.
  const auto has = [&](auto is_of) {
    return std::ranges::any_of(stack, [&](const CodeAddress& frame) { return is_of(frame.module->path()); });
  };
  is_in_unwrapped_region = below_openmp && has(is_gnu_openmp) && !has(is_probe) && has_reached_start(stack);
}

std::optional<CodeAddress> caller_of_doacross_wait(std::span<const CodeAddress> stack) {
  const auto caller =
      std::ranges::find_if_not(stack, [](const CodeAddress& frame) { return is_runtime(frame.module->path()); });
  if (caller == stack.begin() || caller == stack.end()) return std::nullopt;
  const std::string& entry = caller[-1].module->symbols().function_at(caller[-1].address);
  const bool waits = entry.find("_doacross_") != std::string::npos && entry.find("_wait") != std::string::npos;
  return waits ? std::optional(*caller) : std::nullopt;
}

bool waits_in_blas(std::span<const CodeAddress> stack) {
  // The first is the C library's. The others have the loops in which OpenBLAS's threads wait for each other.
  constexpr auto kLoops =
      std::to_array<std::string_view>({"sched_yield", "blas_thread_server", "exec_blas", "exec_blas_async_wait",
                                       "inner_thread", "inner_advanced_thread"});
  if (stack.empty()) return false;
  const std::string& name = stack.front().module->symbols().function_at(stack.front().address);
  return std::ranges::any_of(kLoops, [&](std::string_view loop) { return name.ends_with(loop); });
}

ThreadLibrary starter_of(std::span<const CodeAddress> stack) {
  const auto outermost = std::find_if(stack.rbegin(), stack.rend(),
                                      [](const CodeAddress& frame) { return !is_c_library(frame.module->path()); });
  if (outermost == stack.rend()) return ThreadLibrary::kNone;
  const std::string_view name = base_name(outermost->module->path());
  // Wheels put a prefix before the library's name.
  if (name.find("openblas") != std::string_view::npos) return ThreadLibrary::kOpenBlas;
  if (is_one_of(name, {"libblis"})) return ThreadLibrary::kBlis;
  if (!is_openmp(name)) return ThreadLibrary::kNone;
  const auto is_mkl = [](const CodeAddress& frame) { return is_one_of(frame.module->path(), {"libmkl"}); };
  return std::ranges::any_of(stack, is_mkl) ? ThreadLibrary::kMkl : ThreadLibrary::kOpenMp;
}

bool has_openmp_frame(std::span<const CodeAddress> stack) {
  return std::ranges::any_of(stack, [](const CodeAddress& frame) {
    const std::string& name = frame.module->symbols().function_at(frame.address);
    return is_openmp(frame.module->path()) || name == "gomp_thread_start" || name.starts_with("__kmp_launch");
  });
}

}  // namespace waitline
