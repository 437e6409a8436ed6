// How `waitline run` reaches the ranks that mpirun starts on other nodes.
//
// mpirun passes every OMPI_ variable on, and starts each rank through a "fork agent" if one is set. Ours makes sure
// that its node has a collector, adds the preload, and becomes the rank.
#pragma once

#include "daemon/job_environment.hpp"
#include "daemon/options.hpp"
#include "wire/link_key.hpp"

namespace waitline {

/// From the options, the launcher's arguments and the batch system's variables.
bool may_span_nodes(const RunOptions& options, const Environment& environment);

void add_agent(Environment& environment, const std::string& socket_name, std::uint16_t port, const LinkKey& key);

}  // namespace waitline
