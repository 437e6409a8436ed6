// Where a rank stands. It travels beside the events, and stays right when they are dropped.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/placement.hpp"
#include "core/time.hpp"

namespace waitline {

struct RankStatus {
  JobTime observed{};  // when this was read; of two, the later one holds
  JobTime began{};     // the entry of Init
  JobTime from{};      // the return of Init
  JobTime until{};     // the entry of Finalize, the rank's end, or `observed`
  Duration in_mpi{};   // between `from` and `until`, on the thread that initialised MPI
  std::uint64_t dropped = 0;
  bool finalized = false;
  bool ended = false;         // the process is gone, and no event follows
  Duration lag{};             // calls that returned in this last time before `observed` may not have been sent yet
  Duration queued{};          // so far, the main thread's time waiting for a CPU
  Duration blocked{};         // and asleep in the kernel
  std::uint32_t threads = 1;  // of its largest OpenMP team so far
  std::uint64_t read = 0;     // bytes so far, by the whole process
  std::uint64_t written = 0;
  Placement placement;
  Duration in_distributed{};  // between `from` and `until`, waiting in torch.distributed or under NCCL
  Duration stolen{};      // the part of `queued` in which no other thread had the core: a hypervisor did, or a quota
  Duration yardsticks{};  // the sum of the times that a fixed piece of work took on its core
  std::uint64_t yardstick_count = 0;
  std::uint64_t peak_memory = 0;

  [[nodiscard]] Duration span() const { return until - from; }
  [[nodiscard]] Duration useful() const { return span() - in_mpi - in_distributed; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(observed, began, from, until, in_mpi, dropped, finalized, ended, lag, queued, blocked, threads, read,
            written, placement, in_distributed, stolen, yardsticks, yardstick_count, peak_memory);
  }
};

/// By rank; empty for one that was not seen.
using Statuses = std::vector<std::optional<RankStatus>>;

/// A running rank whose status is this much older than the newest one is on a node that has fallen silent.
inline constexpr Duration kStaleStatus = 3s;

inline JobTime newest_of(const Statuses& statuses) {
  JobTime newest{};
  for (const auto& status : statuses) newest = status ? std::max(newest, status->observed) : newest;
  return newest;
}

}  // namespace waitline
