// The source lines around the causes of findings. No report holds them, since who may see it is another matter.
#pragma once

#include <sys/types.h>

#include <optional>

#include "exporters/diff/digest.hpp"

namespace waitline {

/// As JSON, by "FILE:LINE". It has only files that both the job's owner and the viewer could read themselves. A viewer
/// who is not known could be anyone.
std::string sources_json(const Digest& report, std::optional<uid_t> viewer);

}  // namespace waitline
