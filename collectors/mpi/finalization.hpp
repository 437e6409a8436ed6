// MPI_Finalize first runs the program's delete callbacks, which may compute and communicate like any other code. So
// the call counts as entered only after them. They run in the reverse order of their making, and the probe's is first.
#pragma once

#include "collectors/mpi/process.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY {

/// Right after Init. Returns whether it worked.
bool add_last_callback(const Library& library);

int finalize(Caller caller, Process& process, int (*next)());

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY
