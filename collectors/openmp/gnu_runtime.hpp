// GCC's runtime has no interface for tools, so the program's imports of its functions are pointed at wrappers.
// Exporting those would be simpler, but would mix up the runtimes in a process that has several.
#pragma once

namespace waitline::probe::openmp {

/// Call it whenever libraries may have been loaded.
void follow_gnu_runtime();

}  // namespace waitline::probe::openmp
