// Prometheus' text format. A job has a bounded number of series, whatever its size.
#pragma once

#include <string>

#include "core/snapshot.hpp"

namespace waitline {

std::string prometheus_text(const Snapshot& snapshot);

}  // namespace waitline
