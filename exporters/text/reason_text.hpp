// The manual's page of reasons, which is built in, so that it is at hand wherever a finding is.
#pragma once

#include <string>
#include <string_view>

#include "core/reason.hpp"

namespace waitline {

/// What it means and what to try, as plain paragraphs without the example.
std::string explanation_of(Reason reason);

/// A reason's whole section for a terminal; for no name, a list of all. Throws std::invalid_argument for an unknown
/// one.
std::string explain(std::string name);

}  // namespace waitline
