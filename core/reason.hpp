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
};

enum class ReasonGroup : std::uint8_t { kWaiting, kPool, kTraffic, kHang, kKernelTime, kKernelMemory };

struct ReasonInfo {
  Reason reason;
  std::string_view name;
  ReasonGroup group;

  [[nodiscard]] constexpr bool concerns_kernel() const {
    return group == ReasonGroup::kKernelTime || group == ReasonGroup::kKernelMemory;
  }
};

inline constexpr auto kReasons = std::to_array<ReasonInfo>({
    {Reason::kMoreWork, "more_work", ReasonGroup::kWaiting},
    {Reason::kOffCpu, "off_cpu", ReasonGroup::kWaiting},
    {Reason::kBlocked, "blocked", ReasonGroup::kWaiting},
    {Reason::kSlowCall, "slow_call", ReasonGroup::kWaiting},
    {Reason::kSlowRankVaries, "slow_rank_varies", ReasonGroup::kWaiting},
    {Reason::kSerialised, "serialised", ReasonGroup::kWaiting},
    {Reason::kIdleRanks, "idle_ranks", ReasonGroup::kWaiting},
    {Reason::kNoSingleCause, "no_single_cause", ReasonGroup::kWaiting},
    {Reason::kUnevenThreads, "uneven_threads", ReasonGroup::kWaiting},
    {Reason::kSerial, "serial", ReasonGroup::kWaiting},
    {Reason::kLock, "lock", ReasonGroup::kWaiting},
    {Reason::kAllInIo, "all_in_io", ReasonGroup::kWaiting},
    {Reason::kWrongOrder, "wrong_order", ReasonGroup::kWaiting},
    {Reason::kTinyMessages, "tiny_messages", ReasonGroup::kTraffic},
    {Reason::kUnevenWorkers, "uneven_workers", ReasonGroup::kPool},
    {Reason::kUnfedWorkers, "unfed_workers", ReasonGroup::kPool},
    {Reason::kGil, "gil", ReasonGroup::kPool},
    {Reason::kShortOfCpu, "short_of_cpu", ReasonGroup::kKernelTime},
    {Reason::kOneCore, "one_core", ReasonGroup::kKernelTime},
    {Reason::kWaitsForWorkers, "waits_for_workers", ReasonGroup::kKernelTime},
    {Reason::kWaitsForIo, "waits_for_io", ReasonGroup::kKernelTime},
    {Reason::kLowMemory, "low_memory", ReasonGroup::kKernelMemory},
    {Reason::kKilled, "killed", ReasonGroup::kKernelMemory},
    {Reason::kCrashed, "crashed", ReasonGroup::kKernelMemory},
    {Reason::kStall, "stall", ReasonGroup::kHang},
    {Reason::kDeadlock, "deadlock", ReasonGroup::kHang},
});

constexpr const ReasonInfo& info(Reason reason) {
  return kReasons.at(std::ranges::find(kReasons, reason, &ReasonInfo::reason) - kReasons.begin());
}

constexpr bool is_of_threads(Reason reason) {
  return reason == Reason::kUnevenThreads || reason == Reason::kSerial || reason == Reason::kLock;
}

constexpr bool is_of_pool(Reason reason) { return info(reason).group == ReasonGroup::kPool; }

constexpr std::string_view name_of(Reason reason) { return info(reason).name; }

}  // namespace waitline
