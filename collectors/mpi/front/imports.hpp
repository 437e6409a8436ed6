// Edits the loader's tables in this process.
#pragma once

namespace waitline::probe {

/// Points the loaded objects' imports of each function at `replacement(name)`, unless that is null.
/// The MPI library's own calls stay as they are.
void redirect_imports(void* (*replacement)(const char* name));

/// Makes it as if the probe did not export these functions: weak imports of them become null, and so do later ones.
void withdraw_exports(bool (*is_withdrawn)(const char* name));

}  // namespace waitline::probe
