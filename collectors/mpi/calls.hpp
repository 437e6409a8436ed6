// Numbers and names for the wrapped calls.
#pragma once

#include <array>
#include <cstdint>

#include "wire/ring.hpp"

namespace waitline::probe {

enum class Call : std::uint8_t {
  kInit,
  kInit_thread,
  kAbort,
#define CALL(name, parameters, handler) k##name,
#include "collectors/mpi/calls.def"
#undef CALL
};

/// Without their first letter, these are the names of the standard's interface.
inline constexpr auto kProfilingNames = std::to_array<const char*>({
    "PMPI_Init",
    "PMPI_Init_thread",
    "PMPI_Abort",
#define CALL(name, parameters, handler) "PMPI_" #name,
#include "collectors/mpi/calls.def"
#undef CALL
});
static_assert(kProfilingNames.size() <= ring::kMaxCalls);

constexpr const char* name_of(Call call) { return kProfilingNames[raw(call)] + 1; }

}  // namespace waitline::probe
