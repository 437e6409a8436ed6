// Turns a checkpoint of version 2 into version 3. Both are fixed, so this knows only the schema, and none of the
// classes.
#pragma once

#include "agg/runtime/checkpoints/state.capnp.h"

namespace waitline::stored {

void migrate_version_2(Part::Builder part);

}  // namespace waitline::stored
