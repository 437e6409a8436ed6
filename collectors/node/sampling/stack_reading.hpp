// What a sampled stack says of its thread's part in OpenMP and MPI.
#pragma once

#include <span>

#include "collectors/node/symbols/address_space.hpp"
#include "core/placement.hpp"

namespace waitline {

struct StackReading {
  explicit StackReading(std::span<const CodeAddress> stack);

  bool in_openmp = false;  // itself, so it waits or spins
  bool in_mpi = false;
  bool below_openmp = false;            // the runtime has called the code that it is in
  bool is_in_unwrapped_region = false;  // of GCC's runtime, so the probe knows nothing of it
};

/// The user's frame, if the thread waits in `ordered depend` for an earlier iteration.
std::optional<CodeAddress> caller_of_doacross_wait(std::span<const CodeAddress> stack);

/// Also for a runtime that is linked statically. It looks names up, and so takes longer.
bool has_openmp_frame(std::span<const CodeAddress> stack);

bool waits_in_blas(std::span<const CodeAddress> stack);
/// The library that a thread with this stack has begun in.
ThreadLibrary starter_of(std::span<const CodeAddress> stack);

}  // namespace waitline
