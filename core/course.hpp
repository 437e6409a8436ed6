// The course of a run: its steps, its memory, its files and its end. Each collector tells that of its own node.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/gauge.hpp"
#include "core/gpus.hpp"
#include "core/site.hpp"

namespace waitline {

/// The turns of the job's outermost loop, as its first rank has made them.
struct Steps {
  /// So many steps had begun at that time.
  struct Mark {
    JobTime at{};
    std::uint64_t count = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(at, count);
    }
  };
  static constexpr std::size_t kMostMarks = 130;

  [[nodiscard]] std::uint64_t count() const { return marks.empty() ? 0 : marks.back().count; }
  /// There are no marks, or at least two that rise.
  [[nodiscard]] bool are_valid() const;
  /// These need marks. A share is one of all steps so far.
  [[nodiscard]] JobTime time_at(double share) const;
  [[nodiscard]] double count_between(double from, double to) const;
  /// The seconds for a step.
  [[nodiscard]] double pace(double from, double to) const;
  [[nodiscard]] double first_pace() const;
  [[nodiscard]] double latest_pace() const;
  /// Until the last of the planned steps ends, from the latest mark on. Nothing without a plan.
  [[nodiscard]] std::optional<Duration> time_to_go() const;

  std::vector<Mark> marks;
  std::uint64_t planned = 0;  // 0 if unknown

  template <class Archive>
  void serialize(Archive& archive) {
    archive(marks, planned);
  }
};

/// Files whose names differ only in numbers are one.
struct FileUse {
  std::string path;
  TimeSum time{};
  std::uint64_t calls = 0;  // these two are estimates, and only of reads and writes
  std::uint64_t bytes = 0;
  SiteId site = kNoSite;  // at which most of that time was spent
  CodePlace place;        // the same, in a report

  template <class Archive>
  void serialize(Archive& archive) {
    archive(path, time, calls, bytes, site, place);
  }
};
inline constexpr std::size_t kMaxFiles = 20;
/// Stands for the files that MPI's calls have used.
inline constexpr const char* kFilesOfMpi = "(through MPI)";

/// Adds those that are the same, and keeps the costliest.
void keep_costliest(std::vector<FileUse>& files);

/// A rank's memory that keeps growing.
struct Growth {
  WorldRank rank{};
  double rate = 0;          // bytes a second
  double node_rate = 0;     // of all the job's ranks on its node that grow
  SiteId keeper = kNoSite;  // the line that keeps it, if known

  template <class Archive>
  void serialize(Archive& archive) {
    archive(rank, rate, node_rate, keeper);
  }
};

/// The first of a node's ranks or processes to end before its time.
struct Death {
  /// Frames and checkpoints have these numbers.
  enum class Cause : std::uint8_t {
    kOrdered = 0,  // it has left by itself, or the user has ended the job
    kSignal = 1,
    kMemory = 2,
    kTimeLimit = 3,
  };

  /// Collectors notice an end up to this much later. Within that, a cause says more than the order.
  static constexpr Duration kDelay = 200ms;
  [[nodiscard]] bool precedes(const Death& other) const {
    return std::chrono::abs(at - other.at) < kDelay && cause != other.cause ? cause > other.cause : at < other.at;
  }

  WorldRank rank{};
  JobTime at{};
  Cause cause = Cause::kOrdered;
  std::uint32_t signal = 0;  // 0 if unknown
  SiteId place = kNoSite;    // where it was last seen
  std::string program;       // if it is not the rank's first process

  template <class Archive>
  void serialize(Archive& archive) {
    archive(rank, at, cause, signal, place, program);
  }
};

/// What Slurm has granted on one node. Each is 0 if unknown.
struct Allocation {
  std::uint32_t cores = 0;
  std::uint64_t memory = 0;
  JobTime begins{};
  JobTime ends{};
  std::string account;
  std::string partition;

  [[nodiscard]] Duration time_limit() const { return begins != JobTime{} && ends > begins ? ends - begins : 0ns; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(cores, memory, begins, ends, account, partition);
  }
};

struct NodeMemory {
  [[nodiscard]] std::uint64_t room() const { return limit - std::min(used, limit); }

  std::uint64_t used = 0;  // by the job's ranks; what they share counts once
  std::uint64_t peak = 0;
  std::uint64_t limit = 0;
  std::string limit_source;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(used, peak, limit, limit_source);
  }
};

/// Of one node. That of a whole job has the fullest node's memory, the most cores, the growth that will end soonest,
/// the first death, and all GPUs.
struct Course {
  Steps steps;
  NodeMemory memory;
  double peak_cores = 0;
  Allocation allocation;
  std::vector<FileUse> files;
  std::optional<Growth> growth;
  std::optional<Death> death;
  Gpus gpus;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(steps, memory, peak_cores, allocation, files, growth, death, gpus);
  }
};

}  // namespace waitline
