// Numbers and names for the wrapped calls.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>

#include "wire/ring/ring.hpp"

namespace waitline::probe {

#define LARGE_CALL CALL
#define WORD_CALL CALL

enum class Call : std::uint16_t {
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

#undef LARGE_CALL
#undef WORD_CALL

constexpr const char* name_of(Call call, bool profiling = false) {
  return kProfilingNames[raw(call)] + (profiling ? 0 : 1);
}

/// It calls no function.
constexpr bool is_mpi_name(const char* name) {
  if (*name == 'P') ++name;
  return name[0] == 'M' && name[1] == 'P' && name[2] == 'I' && name[3] == '_';
}

enum class Interface : std::uint8_t { kMPI, kPMPI };

/// A call, by its name in one of the two interfaces.
struct Entry {
  Call call;
  Interface interface;

  [[nodiscard]] constexpr const char* name() const { return name_of(call, interface == Interface::kPMPI); }
  [[nodiscard]] constexpr bool initialises() const { return call == Call::kInit || call == Call::kInit_thread; }
};

inline constexpr std::size_t kEntryCount = 2 * kProfilingNames.size();

template <class Visit>
void for_each_entry(Visit visit) {
  for (std::size_t call = 0; call < kProfilingNames.size(); ++call) {
    for (const Interface interface : {Interface::kMPI, Interface::kPMPI})
      visit(Entry{static_cast<Call>(call), interface});
  }
}

inline std::optional<Entry> entry_named(const char* name) {
  if (!is_mpi_name(name)) return std::nullopt;
  for (std::size_t call = 0; call < kProfilingNames.size(); ++call) {
    const Entry entry{static_cast<Call>(call), *name == 'P' ? Interface::kPMPI : Interface::kMPI};
    if (std::strcmp(name, entry.name()) == 0) return entry;
  }
  return std::nullopt;
}

}  // namespace waitline::probe
