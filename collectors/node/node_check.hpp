// What only a running collector can tell `waitline doctor`.
#pragma once

#include <string>

#include "wire/link/uplink.hpp"

namespace waitline {

/// The collector answers a query for this path itself.
inline constexpr const char* kNodePath = "/node";

struct NodeCheck {
  static NodeCheck take(const Uplink& uplink);
  /// One field a line.
  [[nodiscard]] std::string text() const;
  static NodeCheck parse(const std::string& text);

  std::string aggregator;
  bool aggregator_answers = false;
  Duration clock_uncertainty{};
  bool may_inspect_others = false;  // other users' processes
  std::string sampling_problem;
};

}  // namespace waitline
