// How `waitline run` reaches the ranks that Open MPI's mpirun starts on other nodes.
//
// mpirun passes every OMPI_ variable on, and starts each rank through an agent if one is set: ORTE in Open MPI 4, and
// PRRTE in 5. Ours makes sure that its node has a collector, adds the preload, and becomes the rank.
#pragma once

#include "daemon/launch/job_environment.hpp"
#include "wire/link/link_key.hpp"

namespace waitline::open_mpi {

/// Returns false, and changes nothing, if mpirun could not take this executable's path.
bool add_agent(Environment& environment, const std::string& socket_name, std::uint16_t port, const LinkKey& key);

}  // namespace waitline::open_mpi
