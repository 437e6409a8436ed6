// GCC's runtime has no interface for tools, so the program's imports of its functions are pointed at wrappers.
// Exporting those would be simpler, but would mix up the runtimes in a process that has several.
#pragma once

#include "collectors/loader/object_list.hpp"

namespace waitline::probe::openmp {

/// For the probe's constructor. It does nothing unless a collector watches the program.
void follow_gnu_runtime_without_mpi(const AllObjects& objects);
/// In a rank that is being watched, whenever it may have loaded libraries.
void follow_gnu_runtime();

}  // namespace waitline::probe::openmp
