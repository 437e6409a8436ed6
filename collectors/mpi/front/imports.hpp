// Edits the loader's tables in this process.
#pragma once

#include <cstddef>
#include <cstdint>

namespace waitline::probe {

/// Points the loaded objects' imports of each function at `replacement(name)`, unless that is null.
/// The MPI library's own calls stay as they are.
void redirect_imports(void* (*replacement)(const char* name));

/// How far the loader has got.
struct Loaded {
  static Loaded now();

  std::uint64_t additions = 0;
  std::uint64_t removals = 0;
  std::size_t objects = 0;
};
/// The same for the objects that have come since the last time.
void redirect_new_imports(void* (*replacement)(const char* name), Loaded& done);
std::size_t count_objects_named(const char* part);

/// Makes it as if the probe did not export these functions: weak imports of them become null, and so do later ones.
void withdraw_exports(bool (*is_withdrawn)(const char* name));

}  // namespace waitline::probe
