// Finds the rings of processes that started before their collector.
#pragma once

#include <optional>

#include "collectors/node/ring_intake.hpp"

namespace waitline {

/// Nothing if the process has no ring, or may not be looked into.
std::optional<Handover> find_ring(pid_t process);
/// Those of all processes that were meant for this socket.
std::vector<Handover> find_rings_for(const std::string& socket_name);

}  // namespace waitline
