// A crowd of threads on too few CPUs, and the launcher's option that mends it.
#pragma once

#include <string>

#include "core/placement.hpp"

namespace waitline {

/// It goes on from "because".
std::string placement_cause(const Placement& placement, bool past);
std::string placement_advice(const Placement& placement);

}  // namespace waitline
