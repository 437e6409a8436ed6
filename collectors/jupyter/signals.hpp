// Notes the signals that end a kernel or a cell, and passes each on to the handler that was there before.
#pragma once

#include "wire/ring/ring.hpp"

namespace waitline::jupyter {

/// At the first crash, the thread waits a moment for the collector to see where it is. Null ends this.
void watch_crashes(ring::Header* header);

/// IPython swallows the interrupt of a shell command, so a cell's result does not tell of it.
void begin_watching_interrupts();
/// Returns whether there was one.
bool end_watching_interrupts();

}  // namespace waitline::jupyter
