// How much memory and how many cores a process may really use, and whether it was killed for memory.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace waitline {

struct Limits {
  double cores = 0;
  std::uint64_t memory = 0;
  std::string memory_source;
};

class Allowance {
 public:
  /// `root` is where /proc and /sys are.
  explicit Allowance(pid_t process, const std::filesystem::path& root = "/");

  /// `slurm_limit` is what Slurm granted, which it does not always enforce through a cgroup, or 0.
  [[nodiscard]] Limits limits(std::uint64_t slurm_limit) const;
  /// A count that grows when its cgroup, or without one the machine, kills a process for memory.
  [[nodiscard]] std::int64_t memory_kills() const;

 private:
  pid_t process_;
  std::filesystem::path root_;
  std::vector<std::filesystem::path> groups_;  // its own and those above, of either version
};

}  // namespace waitline
