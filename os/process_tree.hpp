#pragma once

#include <sys/types.h>

#include <vector>

namespace waitline {

/// A process and its descendants, each after its parent.
std::vector<pid_t> family_of(pid_t process);

}  // namespace waitline
