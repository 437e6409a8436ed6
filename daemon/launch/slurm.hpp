// How `waitline run` reaches the ranks that srun starts. sidecar.hpp has the collectors for them.
#pragma once

#include "daemon/launch/job_environment.hpp"

namespace waitline::slurm {

/// Whether this is an allocation in which srun could start ranks elsewhere.
bool has_other_nodes(const Environment& environment);
bool is_on_only_node(const Environment& environment);

/// Before version 23.02, Slurm does not tell a job when it must end. Then this asks once, and gives up after 2 s.
void add_time_limit(Environment& environment);

/// With --export=NONE or a list, srun passes on only Slurm's own variables. A task's prolog then adds the probe again.
/// A task fails if its prolog is missing, so it must be known that every node has Waitline.
void add_prolog(Environment& environment);

}  // namespace waitline::slurm
