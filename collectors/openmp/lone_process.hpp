// A program with OpenMP and no MPI is a job of one rank.
#pragma once

#include "wire/ring/ring.hpp"

namespace waitline::probe::openmp {

/// Null in a process that has MPI or may yet load it, and after the first call.
ring::Header* start_lone_process();
void end_lone_process(ring::Header& header);

}  // namespace waitline::probe::openmp
