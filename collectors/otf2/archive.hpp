// An archive's global definitions, in Waitline's terms.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "collectors/otf2/archive_files.hpp"
#include "core/archive_extras.hpp"
#include "core/ids.hpp"
#include "core/note.hpp"
#include "core/role.hpp"
#include "core/time.hpp"

namespace waitline::otf2 {

struct Region {
  std::string name;
  Role role = Role::kTimed;
  bool in_mpi = false;
};

/// A node of the call tree of an archive that was recorded with unwinding.
struct Context {
  std::uint32_t region;
  std::uint32_t parent;
};

struct Communicator {
  std::vector<WorldRank> members;
  std::vector<WorldRank> other_side;  // only of an inter-communicator
  bool is_self = false;
  bool names_world_ranks = false;  // in its records
};

struct ArchivedRank {
  std::vector<std::uint64_t> locations;  // that hold events; the first is the thread that MPI knows
  std::string node;
  std::uint64_t events = 0;  // as the definitions claim
};

struct Archive {
  /// Throws ArchiveError if any of its files is missing, cut or foreign.
  explicit Archive(const std::filesystem::path& given);

  [[nodiscard]] JobTime to_job_time(std::uint64_t ticks) const {
    const auto since_start = static_cast<std::int64_t>(ticks - first_tick);
    constexpr double kLargest = 1e18;
    return JobTime{Duration{static_cast<std::int64_t>(
        std::clamp(static_cast<double>(since_start) * nanoseconds_per_tick + 0.5, -kLargest, kLargest))}};
  }

  ArchiveFiles files;
  std::uint64_t first_tick = 0;
  double nanoseconds_per_tick = 1;
  bool has_local_definitions = false;
  std::vector<ArchivedRank> ranks;
  std::unordered_map<std::uint32_t, Region> regions;
  std::unordered_map<std::uint32_t, Context> contexts;
  std::unordered_map<std::uint32_t, std::string> strings;
  std::unordered_map<std::uint32_t, Communicator> communicators;
  std::unordered_map<std::uint32_t, Extra> extras;  // by parameter
  std::vector<Note> notes;
  bool is_recording = false;
};

}  // namespace waitline::otf2
