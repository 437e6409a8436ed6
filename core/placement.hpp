// Whether a rank's threads have cores of their own.
#pragma once

#include <cstdint>

namespace waitline {

/// Rings, frames and checkpoints have these numbers.
enum class Launcher : std::uint8_t { kNone = 0, kOpenMpi = 1, kMpich = 2, kIntel = 3, kSlurm = 4 };
inline constexpr Launcher kLastLauncher = Launcher::kSlurm;

/// More of one job's threads than the CPUs that they are allowed on. Without such a crowd, all is 0.
struct Placement {
  std::uint32_t threads = 0;
  std::uint32_t ranks = 0;  // that they belong to
  std::uint32_t cpus = 0;
  std::uint32_t free_cpus = 0;  // of the node, on which none of the job's threads may run
  Launcher launcher = Launcher::kNone;

  [[nodiscard]] bool is_crowded() const { return threads > cpus; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(threads, ranks, cpus, free_cpus, launcher);
  }
};

}  // namespace waitline
