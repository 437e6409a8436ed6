// Finds the Python line that has called MPI through mpi4py.
#pragma once

#include <cstdint>

namespace waitline::probe {

struct PythonCaller {
  const void* code = nullptr;  // null without a Python that the probe knows
  const void* instruction = nullptr;

  /// It reads only the calling thread's own frame, which cannot change meanwhile, so it needs no GIL.
  static PythonCaller find();

  [[nodiscard]] const char* function() const;
  [[nodiscard]] const char* file() const;
  [[nodiscard]] std::uint32_t line() const;
};

}  // namespace waitline::probe
