// Numbers and names for the wrapped calls.
#pragma once

#include <array>
#include <cstdint>

#include "wire/ring.hpp"

namespace waitline::probe {

#define CALL_OF_MPI_4 CALL

enum class Call : std::uint8_t {
#define CALL(name, parameters, handler) k##name,
#include "collectors/mpi/calls.def"
#undef CALL
};

/// Without their first letter, these are the names of the standard's interface.
inline constexpr auto kProfilingNames = std::to_array<const char*>({
#define CALL(name, parameters, handler) "PMPI_" #name,
#include "collectors/mpi/calls.def"
#undef CALL
});
static_assert(kProfilingNames.size() < ring::kRegionPath);

#undef CALL_OF_MPI_4

constexpr const char* name_of(Call call, bool profiling = false) {
  return kProfilingNames[raw(call)] + (profiling ? 0 : 1);
}

}  // namespace waitline::probe
