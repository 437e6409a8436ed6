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

  /// The last measure of all memory, with the kernel's own part as it is now. It takes only microseconds.
  [[nodiscard]] std::uint64_t memory_now() const;

  bool kernel_lives = true;
  std::vector<pid_t> family;
  Usage own;                 // its I/O includes that of children that have ended
  Usage workers;             // its CPU time does
  std::uint64_t memory = 0;  // what they share counts once

 private:
  void measure_memory(const std::vector<std::uint64_t>& resident, NodeTime now);

  void keep_workers_time(Usage& measured);

  pid_t kernel_;
  std::uint64_t own_memory_ = 0;
  Duration of_orphans_{};
  bool has_fallen_ = false;
  NodeTime next_shared_{};
  std::vector<pid_t> shared_among_;
  std::uint64_t counted_twice_ = 0;
};

}  // namespace waitline
