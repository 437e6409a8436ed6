// Shortens a Python stack to what a reader wants of it. The innermost frame comes first.
#pragma once

#include <vector>

#include "core/site.hpp"

namespace waitline {

/// Leaves out what calls the user's code, and makes one frame of an import.
void tidy_python_stack(std::vector<CodePlace>& stack);

}  // namespace waitline
