// Finds the program's MPI library. The probe links none.
#pragma once

#include "wire/ring.hpp"

namespace waitline::probe {

/// The definition that the probe hides, or null. It also looks in libraries that were loaded privately.
void* find_next(const char* name);

/// The first line of the library's own description.
ring::Text<128> describe_library();
/// "openmpi" or "mpich" for the libraries that share their binary interface, and otherwise null.
const char* library_family();

}  // namespace waitline::probe
