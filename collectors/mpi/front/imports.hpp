#pragma once

namespace waitline::probe {

/// Points the loaded objects' imports of each function at `replacement(name)`, unless that is null.
/// The MPI library's own calls stay as they are.
void redirect_imports(void* (*replacement)(const char* name));

}  // namespace waitline::probe
