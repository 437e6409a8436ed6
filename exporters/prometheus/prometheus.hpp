// Prometheus' text format. A job has a bounded number of series, whatever its size.
#pragma once

#include <string>

#include "core/snapshot.hpp"

namespace waitline {

std::string prometheus_text(const Snapshot& snapshot);

/// Of the jobs that ended in the last day.
struct WasteSeries {
  struct Row {
    std::string by;
    std::string key;
    double lost_core_seconds = 0;
  };

  double core_seconds = 0;
  double lost_core_seconds = 0;
  std::vector<Row> costliest;
  std::map<std::string, double> slow_nodes;  // with their lateness
};

std::string prometheus_text(const WasteSeries& waste);

}  // namespace waitline
