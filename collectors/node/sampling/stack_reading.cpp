#include "collectors/node/sampling/stack_reading.hpp"

#include "collectors/node/symbols/libraries.hpp"

namespace waitline {

StackReading::StackReading(std::span<const CodeAddress> stack) {
  // The probe calls a region's code, which may have jumped straight on to the C library.
  bool has_passed_code = false;
  for (const CodeAddress& frame : stack) {
    const std::string& file = frame.module->path();
    if (is_openmp(file)) (has_passed_code ? below_openmp : in_openmp) = true;
    in_mpi = in_mpi || is_mpi(file);
    has_passed_code = has_passed_code || is_probe(file) || !is_runtime(file);
  }
}

bool has_openmp_frame(std::span<const CodeAddress> stack) {
  return std::ranges::any_of(stack, [](const CodeAddress& frame) {
    const std::string& name = frame.module->symbols().resolve(frame.address).back().function;
    return is_openmp(frame.module->path()) || name == "gomp_thread_start" || name.starts_with("__kmp_launch");
  });
}

}  // namespace waitline
