// How much memory and how many cores a process may really use, and whether it was killed for memory.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <vector>

#include "core/kernel.hpp"

namespace waitline {

class Allowance {
 public:
  /// `root` is where /proc and /sys are.
  explicit Allowance(pid_t process, const std::filesystem::path& root = "/");

  /// `slurm_limit` is what Slurm granted, which it does not always enforce through a cgroup, or 0.
  void describe(KernelState& state, std::uint64_t slurm_limit) const;
  /// A count that grows when its cgroup, or without one the machine, kills a process for memory.
  [[nodiscard]] std::int64_t memory_kills() const;

 private:
  pid_t process_;
  std::filesystem::path root_;
  std::vector<std::filesystem::path> groups_;  // its own and those above, of either version
};

}  // namespace waitline
