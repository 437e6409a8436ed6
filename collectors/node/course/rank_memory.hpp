// One rank's memory: its peak, its trend and, while it grows, the line that keeps it.
#pragma once

#include "collectors/node/course/keeper_search.hpp"
#include "collectors/node/course/memory_trend.hpp"
#include "collectors/node/tree/family_sampler.hpp"

namespace waitline {

/// In bytes, of one process. All are 0 once it has ended.
struct ProcessMemory {
  static ProcessMemory of(pid_t process);

  std::uint64_t own = 0;
  std::uint64_t shared = 0;  // of files and shared memory, which other ranks may have too
  std::uint64_t peak = 0;
};

class RankMemory {
 public:
  explicit RankMemory(SiteNamer& namer) : namer_(namer) {}

  [[nodiscard]] bool is_due(NodeTime now) const { return now >= next_reading_; }
  void add(const ProcessMemory& reading, NodeTime now);
  /// While it grows, looks for the keeper: in Python's frames if there is a sampler of them, or else in that thread.
  void seek_keeper(pid_t process, pid_t thread, FamilySampler* python, NodeTime now);

  [[nodiscard]] const ProcessMemory& latest() const { return latest_; }
  [[nodiscard]] std::optional<Growth> growth(WorldRank rank) const;

 private:
  SiteNamer& namer_;
  ProcessMemory latest_;
  MemoryTrend trend_;
  bool is_suspect_ = false;
  std::uint64_t at_suspicion_ = 0;
  NodeTime next_reading_{};
  std::optional<KeeperSearch> search_;
  SiteId keeper_ = kNoSite;
};

}  // namespace waitline
