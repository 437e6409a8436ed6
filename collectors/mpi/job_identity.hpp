// Works out, from the launcher's environment alone, which job a process belongs to.
#pragma once

#include "wire/ring/ring.hpp"

namespace waitline::probe {

/// Fills in `job`, `job_id`, `program`, `launcher` and what Slurm says. It needs `ranks`.
void identify_job(ring::Identity& identity);

}  // namespace waitline::probe
