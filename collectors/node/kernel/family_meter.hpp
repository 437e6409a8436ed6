// Measures a kernel and its descendants through /proc.
#pragma once

#include <sys/types.h>

#include <vector>

#include "core/kernel.hpp"

namespace waitline {

class FamilyMeter {
 public:
  explicit FamilyMeter(pid_t kernel) : kernel_(kernel) {}

  /// Changes nothing once the kernel is gone.
  void measure(NodeTime now);

  bool kernel_lives = true;
  std::vector<pid_t> family;
  Usage own;                 // its I/O includes that of children that have ended
  Usage workers;             // its CPU time does
  std::uint64_t memory = 0;  // what they share counts once

 private:
  void measure_memory(const std::vector<std::uint64_t>& resident, NodeTime now);

  pid_t kernel_;
  NodeTime next_shared_{};
  std::vector<pid_t> shared_among_;
  std::uint64_t counted_twice_ = 0;
};

}  // namespace waitline
