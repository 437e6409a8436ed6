#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include "os/system.hpp"

namespace waitline {

/// Shows progress in place if standard error is a terminal, and erases it at the end.
class ProgressLine {
 public:
  explicit ProgressLine(bool wanted) : visible_(wanted && isatty(STDERR_FILENO) != 0) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (visible_) std::fputs("\r\033[K", stderr);
  }

  void show(double share) {
    if (!visible_ || node_now() < next_) return;
    next_ = node_now() + 100ms;
    fmt::print(stderr, "\rwaitline: reading the archive, {:3.0f} %", 100 * share);
  }

 private:
  bool visible_;
  NodeTime next_{};
};

}  // namespace waitline
