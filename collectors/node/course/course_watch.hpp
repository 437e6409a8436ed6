// Gathers the course of one job on this node: its memory and cores against their limits, its files, and its first
// death.
#pragma once

#include "collectors/node/course/rank_memory.hpp"
#include "collectors/node/kernel/allowance.hpp"
#include "core/course.hpp"

namespace waitline {

class CourseWatch {
 public:
  /// Takes the limits and the plan from the first of the job's processes.
  void begin(pid_t process);

  [[nodiscard]] bool is_due(NodeTime now) const { return now >= next_tally_; }

  /// What one rank adds to the node's sums.
  struct Share {
    WorldRank rank{};
    const RankMemory* memory = nullptr;
    Duration cpu{};  // so far
  };
  /// Takes those that are still there.
  void tally(std::span<const Share> ranks, NodeTime now);
  /// Keeps the files of a rank that is gone.
  void keep(const std::vector<FileUse>& files);

  /// Only the first counts. Its cause is worked out here.
  void note_death(Death death, std::optional<int> wait_status);
  /// A launcher learns of a crash when the rank's files close, and may have killed the others before that rank has
  /// ended.
  void note_later_death(Death death, std::optional<int> wait_status);
  /// The user has ended the job, so no signal from now on is news.
  void note_cancelled() { is_cancelled_ = true; }

  [[nodiscard]] Course with(std::vector<FileUse> files_of_living) const;

  Course course;

 private:
  std::optional<Allowance> allowance_;
  std::int64_t memory_kills_ = 0;
  std::int64_t latest_kills_ = 0;
  NodeTime next_tally_{};
  NodeTime next_limits_{};
  NodeTime cpu_counted_{};
  std::map<WorldRank, Duration> cpu_;
  bool is_cancelled_ = false;
};

}  // namespace waitline
