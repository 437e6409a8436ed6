// Makes one report of a command's several jobs: the steps of a script join the MPI job that they have started.
#pragma once

#include "core/report.hpp"

namespace waitline {

/// MPI jobs stay apart, and so does any job with a finding of its own, since its shares and savings are of its own
/// time.
void join_steps(std::vector<JobReport>& reports);

}  // namespace waitline
