// Cuts an interaction graph with METIS.
#pragma once

#include "agg/partition/interaction_graph.hpp"

namespace waitline {

/// Parts with about equal shares of the events and few messages between them, numbered so that few ranks leave their
/// `current` owner.
Owners propose_owners(const InteractionGraph& graph, std::uint32_t aggregators, const Owners& current);

std::uint32_t count_moved(const Owners& before, const Owners& after);

}  // namespace waitline
