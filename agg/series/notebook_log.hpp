// What a kernel's collector has said of its cells, and where the kernel has lately been.
#pragma once

#include <deque>

#include "core/kernel.hpp"

namespace waitline {

class NotebookLog {
 public:
  struct Position {
    JobTime at{};
    PythonPlace line;  // none between cells
    std::string command;
  };

  void add(const KernelUpdate& update, JobTime observed);

  [[nodiscard]] const KernelReport& report() const { return report_; }
  /// One for each of the latest updates.
  [[nodiscard]] const std::deque<Position>& positions() const { return positions_; }

 private:
  friend struct StateMap;

  KernelReport report_;
  std::deque<Position> positions_;
};

}  // namespace waitline
