// Between the preloaded front, which knows no MPI, and the back end that it loads for the program's MPI library.
#pragma once

#include "collectors/mpi/calls.hpp"
#include "wire/ring/ring.hpp"

namespace waitline::probe {

enum class Interface : std::uint8_t { kMPI, kPMPI };

struct Backend {
  // The front fills these in.
  void* (*find_next)(const char* name);
  void (*watch_threads)(ring::Header& header);
  bool injected;
  // The back end fills these in. A wrapper is null for a call that its MPI does not have.
  std::array<std::array<void*, kProfilingNames.size()>, 2> wrappers;
  void (*mark_region)(const char* name);
  void (*note_unload)();
};

inline constexpr const char* kBackendEntry = "waitline_backend";
using BackendEntry = void (*)(Backend&);

}  // namespace waitline::probe
