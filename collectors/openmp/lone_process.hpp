// A program with OpenMP and no MPI is a job of one rank.
#pragma once

#include "wire/ring/ring.hpp"

namespace waitline::probe::openmp {

/// Whether the process has MPI, or may yet load it.
bool may_use_mpi();
bool is_watched_without_mpi();

/// Null in a process that is not watched without MPI, and after the first call.
ring::Header* start_lone_process();
void end_lone_process(ring::Header& header);

}  // namespace waitline::probe::openmp
