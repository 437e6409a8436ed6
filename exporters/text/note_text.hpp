// Notes in words.
#pragma once

#include "core/note.hpp"

namespace waitline {

/// Whole sentences.
std::string describe(const Note& note);

}  // namespace waitline
