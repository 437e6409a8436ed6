// Why a finding's time is lost.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "core/ids.hpp"

namespace waitline {

/// Checkpoints have these numbers. Their order means nothing.
enum class Reason : std::uint8_t {
  kMoreWork = 0,
  kOffCpu = 1,
  kBlocked = 2,
  kSlowCall = 3,  // the time goes into an MPI call that waits for nobody
  kWrongOrder = 4,
  kTinyMessages = 5,
  kOneCore = 6,
  kWaitsForWorkers = 7,
  kWaitsForIo = 8,
  kLowMemory = 9,
  kKilled = 10,
  kStall = 11,
  kDeadlock = 12,
  kSlowRankVaries = 13,
  kSerialised = 14,
  kIdleRanks = 15,
  kNoSingleCause = 16,
  kUnevenThreads = 17,
  kSerial = 18,
  kLock = 19,
  kAllInIo = 20,
  kUnevenWorkers = 21,
  kUnfedWorkers = 22,
  kGil = 23,
  kShortOfCpu = 24,
  kCrashed = 25,
  kSlowCore = 26,
  kSlowRank = 27,  // the evidence cannot tell more work from a slower core
  kNoProgress = 28,
  kSlowStage = 29,
  kStarved = 30,
  kBlockedLoop = 31,
  kGarbageCollection = 32,
  kSlowingDown = 33,
  kGrowingMemory = 34,
  kPastTimeLimit = 35,
  kSmallIo = 36,
  kGpuIdle = 37,
  kGpuUnused = 38,
  kGpuShared = 39,
};

/// All that the tracker and the exporters need to know of a reason, but for its words.
struct ReasonInfo {
  /// What a finding is about. That decides which facts it holds.
  enum Subject : std::uint8_t { kRanks, kMessages, kThreads, kHoldup, kHang, kCell, kProcess, kCourse };

  /// A report begins with the highest. Above kByCost, that lasts only while the finding holds.
  enum Order : std::uint8_t {
    kLast,      // it says how the time passed, but not that all of it was lost
    kByCost,    // by the lost time
    kWarning,   // work may be lost, or a part of the allocation is
    kStuck,     // the job does not move
    kHopeless,  // it never will
  };

  /// What a diagnosis must share with a known finding to be that finding again.
  enum Sameness : std::uint8_t { kSameReason, kSameOrigins, kSameCode, kSameCulprits, kSameCell, kSameRank };

  /// Which savings it has. A finding's `Mend` has the figures that they are found from.
  enum Remedy : std::uint8_t { kNoRemedy, kRemove, kSpreadOrRemove };

  /// What its example shows.
  enum Shows : std::uint8_t { kNothing, kTypicalWait, kRunOfCalls, kSampleShares, kStuckCalls };

  Reason reason;
  std::string_view name;
  Subject subject;
  Order order;
  Sameness sameness;
  Remedy remedy;
  Shows example;

  /// Its findings come from gauges, and not from lost time or open calls.
  [[nodiscard]] constexpr bool is_of_gauges() const {
    return subject == kCell || subject == kProcess || subject == kCourse;
  }
};

inline constexpr auto kReasons = [] {
  using enum Reason;
  using enum ReasonInfo::Subject;
  using enum ReasonInfo::Order;
  using enum ReasonInfo::Sameness;
  using enum ReasonInfo::Remedy;
  using enum ReasonInfo::Shows;
  return std::to_array<ReasonInfo>({
      {kMoreWork, "more_work", kRanks, kByCost, kSameCulprits, kSpreadOrRemove, kTypicalWait},
      {kSlowCore, "slow_core", kRanks, kByCost, kSameReason, kRemove, kTypicalWait},
      {kSlowRank, "slow_rank", kRanks, kByCost, kSameReason, kNoRemedy, kTypicalWait},
      {kNoProgress, "no_progress", kRanks, kByCost, kSameOrigins, kRemove, kTypicalWait},
      {kOffCpu, "off_cpu", kRanks, kByCost, kSameReason, kRemove, kTypicalWait},
      {kBlocked, "blocked", kRanks, kByCost, kSameCulprits, kSpreadOrRemove, kTypicalWait},
      {kSlowCall, "slow_call", kRanks, kByCost, kSameCulprits, kSpreadOrRemove, kTypicalWait},
      {kSlowRankVaries, "slow_rank_varies", kRanks, kByCost, kSameOrigins, kSpreadOrRemove, kTypicalWait},
      {kSerialised, "serialised", kRanks, kByCost, kSameOrigins, kRemove, kTypicalWait},
      {kIdleRanks, "idle_ranks", kRanks, kByCost, kSameOrigins, kRemove, kTypicalWait},
      {kNoSingleCause, "no_single_cause", kRanks, kByCost, kSameReason, kNoRemedy, kTypicalWait},
      {kUnevenThreads, "uneven_threads", kThreads, kByCost, kSameCode, kSpreadOrRemove, kSampleShares},
      {kSerial, "serial", kThreads, kByCost, kSameCode, kSpreadOrRemove, kSampleShares},
      {kLock, "lock", kThreads, kByCost, kSameCode, kRemove, kSampleShares},
      {kAllInIo, "all_in_io", kRanks, kByCost, kSameCode, kRemove, kSampleShares},
      {kSmallIo, "small_io", kRanks, kByCost, kSameCode, kRemove, kSampleShares},
      {kWrongOrder, "wrong_order", kRanks, kByCost, kSameOrigins, kRemove, kTypicalWait},
      {kTinyMessages, "tiny_messages", kMessages, kByCost, kSameReason, kRemove, kRunOfCalls},
      {kUnevenWorkers, "uneven_workers", kHoldup, kByCost, kSameCode, kSpreadOrRemove, kSampleShares},
      {kUnfedWorkers, "unfed_workers", kHoldup, kByCost, kSameCode, kSpreadOrRemove, kSampleShares},
      {kGil, "gil", kHoldup, kByCost, kSameCode, kRemove, kSampleShares},
      {kSlowStage, "slow_stage", kHoldup, kByCost, kSameCode, kSpreadOrRemove, kSampleShares},
      {kStarved, "starved", kHoldup, kByCost, kSameReason, kSpreadOrRemove, kSampleShares},
      {kBlockedLoop, "blocked_loop", kHoldup, kByCost, kSameCode, kRemove, kSampleShares},
      {kGarbageCollection, "garbage_collection", kHoldup, kByCost, kSameReason, kRemove, kSampleShares},
      {kGpuIdle, "gpu_idle", kHoldup, kByCost, kSameCode, kSpreadOrRemove, kSampleShares},
      {kShortOfCpu, "short_of_cpu", kCell, kLast, kSameCell, kNoRemedy, kNothing},
      {kOneCore, "one_core", kCell, kLast, kSameCell, kNoRemedy, kNothing},
      {kWaitsForWorkers, "waits_for_workers", kCell, kLast, kSameCell, kNoRemedy, kNothing},
      {kWaitsForIo, "waits_for_io", kCell, kLast, kSameCell, kNoRemedy, kNothing},
      {kLowMemory, "low_memory", kProcess, kWarning, kSameRank, kNoRemedy, kNothing},
      {kSlowingDown, "slowing_down", kCourse, kByCost, kSameReason, kRemove, kNothing},
      {kGrowingMemory, "growing_memory", kCourse, kWarning, kSameRank, kNoRemedy, kNothing},
      {kPastTimeLimit, "past_time_limit", kCourse, kWarning, kSameReason, kNoRemedy, kNothing},
      {kGpuUnused, "gpu_unused", kCourse, kWarning, kSameReason, kNoRemedy, kNothing},
      {kGpuShared, "gpu_shared", kCourse, kWarning, kSameReason, kNoRemedy, kNothing},
      {kKilled, "killed", kProcess, kWarning, kSameRank, kNoRemedy, kNothing},
      {kCrashed, "crashed", kProcess, kWarning, kSameRank, kNoRemedy, kNothing},
      {kStall, "stall", kHang, kStuck, kSameReason, kRemove, kStuckCalls},
      {kDeadlock, "deadlock", kHang, kHopeless, kSameReason, kRemove, kStuckCalls},
  });
}();

constexpr const ReasonInfo& info(Reason reason) {
  return kReasons.at(std::ranges::find(kReasons, reason, &ReasonInfo::reason) - kReasons.begin());
}

/// These all say that ranks compute longer than others. As the evidence grows, one may turn out to be another.
constexpr bool is_longer_computing(Reason reason) {
  return reason == Reason::kMoreWork || reason == Reason::kSlowCore || reason == Reason::kSlowRank ||
         reason == Reason::kSlowRankVaries;
}

constexpr std::string_view name_of(Reason reason) { return info(reason).name; }

}  // namespace waitline
