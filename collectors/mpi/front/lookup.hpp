// Finds the program's MPI library. The probe links none.
#pragma once

#include "wire/ring/ring.hpp"

namespace waitline::probe {

using SymbolLookup = void* (*)(void* library, const char* name);

/// The dlsym that the probe's own hides. A sanitizer asks for it before the C library works, so it calls little.
SymbolLookup next_dlsym();

bool is_in_probe(void* symbol);

/// The file that the probe was loaded from.
const char* probe_file();

/// Programs ask whether their library has a call by looking for its name, and must not find the probe's wrapper.
/// With `may_be_private`, it also finds a library that was loaded privately, which takes longer.
void hide_missing_calls(bool may_be_private);

/// The definition that the probe hides, or null. It also looks in libraries that were loaded privately.
void* find_next(const char* name);

/// The first line of the library's own description.
ring::Text<128> describe_library();
/// "openmpi" or "mpich" for the libraries that share their binary interface, and otherwise null.
const char* library_family();

}  // namespace waitline::probe
