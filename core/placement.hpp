// Whether a rank's threads have cores of their own.
#pragma once

#include <cstdint>

#include "core/ids.hpp"

namespace waitline {

/// Rings, frames and checkpoints have these numbers.
enum class Launcher : std::uint8_t { kNone = 0, kOpenMpi = 1, kMpich = 2, kIntel = 3, kSlurm = 4 };
inline constexpr Launcher kLastLauncher = Launcher::kSlurm;

/// A library that starts a thread for each core by itself. Frames and checkpoints have these numbers.
enum class ThreadLibrary : std::uint8_t { kNone = 0, kOpenMp = 1, kOpenBlas = 2, kMkl = 3, kBlis = 4 };
inline constexpr ThreadLibrary kLastThreadLibrary = ThreadLibrary::kBlis;

/// More of one job's threads than the CPUs that they are allowed on. Without such a crowd, the numbers are 0.
struct Placement {
  std::uint32_t threads = 0;
  std::uint32_t ranks = 0;  // or workers, that they belong to
  std::uint32_t cpus = 0;
  std::uint32_t free_cpus = 0;  // of the node, on which none of the job's threads may run
  Launcher launcher = Launcher::kNone;
  ThreadLibrary library = ThreadLibrary::kNone;  // that has started some of them
  bool are_all_short = false;                    // of CPU, although they are no crowd
  SiteId neighbours = kNoSite;                   // its name is that of the other programs on those CPUs

  [[nodiscard]] bool is_crowded() const { return threads > cpus; }
  [[nodiscard]] bool is_worse_than(const Placement& other) const {
    return threads != other.threads ? threads > other.threads : ranks > other.ranks;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(threads, ranks, cpus, free_cpus, launcher, library, are_all_short, neighbours);
  }
};

}  // namespace waitline
