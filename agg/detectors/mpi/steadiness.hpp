// Sets the waiting that a rank causes against its own. One that is slow throughout never waits for the others, while
// ranks that take turns at being slow all wait about as long.
#pragma once

#include "agg/evidence/evidence.hpp"

namespace waitline {

/// By loss, whether its culprit is steadily late in its origin.
std::vector<bool> find_steady(const Evidence& evidence);

}  // namespace waitline
