// Turns a checkpoint of version 1 into version 2. That format is fixed, so this knows only the schema, and none of the
// classes.
#pragma once

#include <string_view>

#include "agg/runtime/checkpoints/state.capnp.h"

namespace waitline::stored {

/// Throws std::runtime_error if the bytes are not whole.
void read_version_1(std::string_view bytes, Part::Builder out);

}  // namespace waitline::stored
