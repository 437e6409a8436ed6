// What a collector sees of a rank from outside, beside its events: stack samples, lost time and gauges.
#pragma once

#include <cstdint>

#include "core/gauge.hpp"
#include "core/metric.hpp"

namespace waitline {

/// The ways in which time is lost. Checkpoints and frames have these numbers.
enum class LossKind : std::uint8_t {
  kNone = 0,
  kMpiWait = 1,  // the only kind that has an origin
  kTinyMessages = 2,
  kOmpBarrier = 3,
  kOmpLock = 4,
  kSerialCode = 5,
  kIo = 6,
  kCrowdedCores = 7,
  kPeerWait = 8,  // in torch.distributed, or for the GPU under NCCL
  // These are holdups.
  kStraggler = 9,
  kUnfedWorkers = 10,
  kGil = 11,
  kHeldLock = 12,
  kSlowStage = 13,
  kStarvedLoop = 14,
  kBlockedLoop = 15,
  kGarbage = 16,
  kShortOfCpu = 17,
  kSmallIo = 18,
  // This is none.
  kFileCalls = 19,  // input and output that does not sleep, or lies in MPI
  // These are holdups again.
  kIdleGpu = 20,
  kSerialStart = 21,  // serial code before a rank's first team
};
inline constexpr LossKind kLastLossKind = LossKind::kSerialStart;

constexpr bool is_holdup(LossKind kind) {
  return kind >= LossKind::kStraggler && kind <= kLastLossKind && kind != LossKind::kFileCalls;
}

/// Frames are untrusted, and sums of samples must not overflow.
inline constexpr Duration kLongestSample = 1h;

/// Time that a thread spent outside MPI with one stack.
struct Sample {
  /// A thread that is neither the main one nor of its OpenMP team.
  static constexpr std::uint8_t kOtherThread = 255;
  enum Trait : std::uint8_t {
    kInParallel = 1U << 0U,
    kHoldsLock = 1U << 1U,
    kInIo = 1U << 2U,
    kStandIn = 1U << 3U,    // a copy of a worker's sample, for the time that the main thread waits for it
    kStraggles = 1U << 4U,  // at most half of its team was at work
    kInSmallIo = 1U << 5U,  // one of many tiny reads, writes or opens
    kAwaitsGpu = 1U << 6U,
  };

  SiteId origin = kNoSite;  // none for a Python thread that makes no MPI calls
  SiteId place = kNoSite;   // a kLine site
  Duration time{};
  bool blocked = false;     // asleep in the kernel, not running
  std::uint8_t thread = 0;  // in the team
  std::uint8_t traits = 0;
  LossKind cause_of = LossKind::kNone;  // the holdup that this stand-in is to blame for
  std::uint32_t worker = 0;             // the id of a stand-in's process or thread

  [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }
  [[nodiscard]] bool is_like(const Sample& other) const {
    return place == other.place && origin == other.origin && blocked == other.blocked && thread == other.thread &&
           traits == other.traits && cause_of == other.cause_of && worker == other.worker;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(origin, place, time, blocked, thread, traits, cause_of, worker);
  }
};

/// Time that a rank has lost by itself since its last run, in a metric of the threads' or the system's.
struct OwnLoss {
  Metric metric{};
  Duration time{};
  SiteId site = kNoSite;  // a barrier or lock
  std::uint64_t count = 0;
  Duration behind_locks{};  // the part of a barrier's time that goes back to locks
  std::uint64_t group = 0;  // of PyTorch's ranks, in which it has waited; 0 if unknown

  template <class Archive>
  void serialize(Archive& archive) {
    archive(metric, time, site, count, behind_locks, group);
  }
};

}  // namespace waitline
