// Time that a process and its descendants lose among themselves. A collector finds it, since they share a node.
#pragma once

#include <string>

#include "core/observation.hpp"
#include "core/placement.hpp"

namespace waitline {

/// What makes one piece of advice true of a job, and another false. Frames and checkpoints have these numbers.
enum class Hint : std::uint8_t {
  kNone = 0,
  kBeganFirst = 1,  // the long task was among the first
  kBeganLate = 2,
  kLastRound = 3,  // the last tasks are no longer than the others
  kFewTasks = 4,   // some workers never had one
  kHoldsGil = 5,
  kPickles = 6,
  kStartsWorkers = 7,
  kNoWorkers = 8,
  kLacksCores = 9,  // for more workers
  kComputes = 10,   // and does not sleep
};
inline constexpr Hint kLastHint = Hint::kComputes;

struct Circumstances {
  Hint hint = Hint::kNone;
  std::uint32_t workers = 0;  // that share the work which is to blame
  std::uint32_t enough = 0;   // so many would do; 0 if unknown
  std::string program;        // that the code to blame lies in
  std::string command;        // that is to blame as a whole; or the other programs that take the CPUs; or a file

  template <class Archive>
  void serialize(Archive& archive) {
    archive(hint, workers, enough, program, command);
  }
};

/// The samples that have its kind as their `cause_of` say which code is to blame.
struct Holdup {
  LossKind kind = LossKind::kNone;
  SiteId site = kNoSite;  // at which the others wait
  Duration lost{};
  Duration if_spread{};  // the run would be shorter by these
  Duration if_removed{};
  Circumstances circumstances;
  SiteId next_stage = kNoSite;  // a place in the stage that would hold up the rest next
  Placement placement;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(kind, site, lost, if_spread, if_removed, circumstances, next_stage, placement);
  }
};

/// What the waiters of such a loss wait in.
constexpr Metric metric_of(LossKind holdup) {
  switch (holdup) {
    case LossKind::kStraggler:
      return Metric::kWorkersIdle;
    case LossKind::kUnfedWorkers:
      return Metric::kWorkersUnfed;
    case LossKind::kGil:
      return Metric::kWaitGil;
    case LossKind::kHeldLock:
      return Metric::kWaitLock;
    case LossKind::kSlowStage:
    case LossKind::kStarvedLoop:
      return Metric::kWaitStage;
    case LossKind::kShortOfCpu:
      return Metric::kOffCpu;
    case LossKind::kSmallIo:
      return Metric::kInFileCalls;
    case LossKind::kSerialStart:
      return Metric::kOmpIdle;
    default:
      return Metric::kBlocked;
  }
}

}  // namespace waitline
