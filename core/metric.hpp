// The catalogue of metrics. Reports, help texts and the manual all take their words from here.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "core/ids.hpp"
#include "core/role.hpp"
#include "core/time.hpp"

namespace waitline {

/// Checkpoints have these numbers.
enum class Metric : std::uint8_t {
  kLateSender,
  kLateSenderWrongOrder,
  kLateReceiver,
  kWaitBarrier,
  kBarrierCompletion,
  kWaitNxN,
  kNxNCompletion,
  kLateBroadcast,
  kEarlyReduce,
  kEarlyScan,
  kFinalizeWait,
  kInitCompletion,
  kWaitIrregular,
  kWaitNonblockingCollective,
  kWaitPoll,
  kWaitSetup,
  kWaitFile,
  kWaitRma,
  kDelayDirect,
  kDelayIndirect,
  kCriticalPath,
  kOverlap,
  kWaitSendrecv,
  kWaitWaitallSend,
  kWaitOmpBarrier,
  kWaitOmpLock,
  kOmpIdle,
  kBlocked,
  kBlockedInIo,
  kOffCpu,
  kWaitDistributed,
  kWorkersIdle,
  kWorkersUnfed,
  kWaitGil,
  kWaitProgress,
  kNotSeen,
  kWaitLock,
  kWaitStage,
  kInFileCalls,
  kInMpiFile,
  kWaitGpu,
  kWaitNccl,
  kAheadOfGpu,
};

enum class MetricGroup : std::uint8_t {
  kWait,        // time lost to another rank; these add up
  kPartOfWait,  // counted in another wait already
  kCompletion,  // time in a collective after the first rank has left it
  kEdge,        // start-up and shut-down
  kBlame,       // waiting again, but booked where it was caused
  kThreads,     // lost by a rank's threads, outside MPI; these add up
  kSystem,      // outside MPI, but not running; a mean over the rank's threads
  kOther,       // no lost time
};

struct MetricInfo {
  Metric metric;
  MetricGroup group;
  std::string_view name;
  std::string_view meaning;
  std::string_view advice;

  /// Whether it is booked on the rank that lost the time.
  [[nodiscard]] constexpr bool is_lost_time() const { return group < MetricGroup::kBlame; }
};

inline constexpr auto kMetrics = std::to_array<MetricInfo>({
    {Metric::kLateSender, MetricGroup::kWait, "late_sender",
     "A receive waited because the matching send had not begun.",
     "Send earlier, or move work from the sender to the receiver."},
    {Metric::kLateSenderWrongOrder, MetricGroup::kPartOfWait, "late_sender_wrong_order",
     "The part of late_sender during which an older message was waiting to be received.",
     "Receive in the order of sending, or use MPI_ANY_SOURCE or MPI_Waitany."},
    {Metric::kLateReceiver, MetricGroup::kWait, "late_receiver",
     "A send waited because the matching receive had not been posted.",
     "Post the receive earlier with MPI_Irecv, or send with MPI_Isend."},
    {Metric::kWaitBarrier, MetricGroup::kWait, "wait_barrier", "A rank waited in a barrier for the last one to arrive.",
     "Even out the work before the barrier, or remove the barrier."},
    {Metric::kBarrierCompletion, MetricGroup::kCompletion, "barrier_completion",
     "A rank was still in a barrier after the first one had left.",
     "Check for ranks that share a core, and for a slow network."},
    {Metric::kWaitNxN, MetricGroup::kWait, "wait_nxn",
     "A rank waited in an all-to-all operation, such as MPI_Allreduce, for the last one to arrive.",
     "Even out the work before the operation, or use its non-blocking form."},
    {Metric::kNxNCompletion, MetricGroup::kCompletion, "nxn_completion",
     "A rank was still in an all-to-all operation after the first one had left.",
     "Check for ranks that share a core, and for uneven amounts of data."},
    {Metric::kLateBroadcast, MetricGroup::kWait, "late_broadcast",
     "A rank waited in a broadcast or scatter for the root to arrive.", "Move work off the root."},
    {Metric::kEarlyReduce, MetricGroup::kWait, "early_reduce",
     "The root of a reduce or gather waited for the last rank that had data for it.",
     "Move work to the root, or use the non-blocking form."},
    {Metric::kEarlyScan, MetricGroup::kWait, "early_scan", "A rank waited in a scan for a lower rank to arrive.",
     "Move work from the low ranks to the high ones."},
    {Metric::kFinalizeWait, MetricGroup::kEdge, "finalize_wait",
     "A rank waited in MPI_Finalize for the last one to arrive.", "Share out the last phase, often the output."},
    {Metric::kInitCompletion, MetricGroup::kEdge, "init_completion",
     "A rank was still in MPI_Init after the first one had left.", "Check the launcher and the file system."},
    {Metric::kWaitIrregular, MetricGroup::kWait, "wait_irregular",
     "A rank waited in an Alltoallv or a neighbourhood collective for the last peer that had data for it.",
     "Even out the work before the exchange."},
    {Metric::kWaitNonblockingCollective, MetricGroup::kWait, "wait_nonblocking_collective",
     "A Wait on a non-blocking collective lasted because some member had not started it.",
     "Start it earlier, or do more work before the Wait."},
    {Metric::kWaitPoll, MetricGroup::kWait, "wait_poll", "A rank polled in vain for a message that had not been sent.",
     "Send earlier, or do useful work between the polls."},
    {Metric::kWaitSetup, MetricGroup::kWait, "wait_setup",
     "A rank waited in the creation of a communicator or window for the last one to arrive.",
     "Create it once, and keep it."},
    {Metric::kWaitFile, MetricGroup::kWait, "wait_file",
     "A rank waited in a collective file call for the last one to arrive.",
     "Even out the work before the call, or use its non-blocking form."},
    {Metric::kWaitRma, MetricGroup::kWait, "wait_rma",
     "A rank waited in a fence, or in post-start-complete-wait, for the other side to arrive.",
     "Even out the work in the epoch, or synchronise with locks."},
    {Metric::kDelayDirect, MetricGroup::kBlame, "delay_direct",
     "Other ranks waited this long for this rank, because of its extra time here."},
    {Metric::kDelayIndirect, MetricGroup::kBlame, "delay_indirect",
     "Further ranks waited this long for those that this rank had delayed."},
    {Metric::kCriticalPath, MetricGroup::kOther, "critical_path",
     "Time on the chain of work that decides how long the job takes."},
    {Metric::kOverlap, MetricGroup::kOther, "overlap",
     "A rank worked outside MPI while one of its non-blocking operations was open."},
    {Metric::kWaitSendrecv, MetricGroup::kWait, "wait_sendrecv",
     "The sending half of a Sendrecv waited for its receive to be posted, beyond the call's late_sender.",
     "Even out the work before the exchange, or use MPI_Irecv and MPI_Isend."},
    {Metric::kWaitWaitallSend, MetricGroup::kWait, "wait_waitall_send",
     "A send in a Waitall waited for its receive to be posted, beyond the call's late_sender.",
     "Post the receives earlier, or wait for the sends later."},
    {Metric::kWaitOmpBarrier, MetricGroup::kThreads, "wait_omp_barrier",
     "A thread waited in a barrier, or at the end of a parallel region, for the last one to arrive."},
    {Metric::kWaitOmpLock, MetricGroup::kThreads, "wait_omp_lock",
     "A thread waited for a lock, or to enter a critical or ordered section."},
    {Metric::kOmpIdle, MetricGroup::kThreads, "omp_idle",
     "A thread was idle while the first one worked outside a parallel region, or in a smaller team."},
    {Metric::kBlocked, MetricGroup::kSystem, "blocked", "A rank slept in the kernel, outside MPI and OpenMP's waits."},
    {Metric::kBlockedInIo, MetricGroup::kSystem, "blocked_in_io",
     "The part of blocked that was in a call on a file or pipe, or in a page fault."},
    {Metric::kOffCpu, MetricGroup::kSystem, "off_cpu", "A rank had work outside MPI, but no CPU."},
    {Metric::kWaitDistributed, MetricGroup::kWait, "wait_distributed",
     "A rank slept in torch.distributed, for another rank or for its data.",
     "Give the ranks the same work, or exchange less."},
    {Metric::kWorkersIdle, MetricGroup::kThreads, "workers_idle",
     "Workers of a pool had no task while others finished theirs."},
    {Metric::kWorkersUnfed, MetricGroup::kThreads, "workers_unfed",
     "Workers of a pool waited for their next task to be handed out."},
    {Metric::kWaitGil, MetricGroup::kThreads, "wait_gil", "A Python thread waited for the GIL while a core was free."},
    {Metric::kWaitProgress, MetricGroup::kWait, "wait_progress",
     "Both sides had begun a large message, but it did not move until the other rank next entered MPI.",
     "Call MPI_Test now and then while computing, use a progress thread, or raise the eager limit."},
    {Metric::kNotSeen, MetricGroup::kSystem, "not_seen",
     "It is not known what a rank did, since it could not be read."},
    {Metric::kWaitLock, MetricGroup::kThreads, "wait_lock",
     "A thread waited for a mutex or a Python lock while a core was free."},
    {Metric::kWaitStage, MetricGroup::kThreads, "wait_stage",
     "Stages waited for a slower one, or a loop for the workers of its DataLoader."},
    {Metric::kInFileCalls, MetricGroup::kSystem, "in_file_calls",
     "A rank ran in a system call on a file, outside MPI."},
    {Metric::kInMpiFile, MetricGroup::kSystem, "in_mpi_file",
     "A rank was in one of MPI's calls on files. It includes wait_file."},
    {Metric::kWaitGpu, MetricGroup::kSystem, "wait_gpu",
     "A rank waited for its GPU, in a synchronising call or a blocking copy."},
    {Metric::kWaitNccl, MetricGroup::kSystem, "wait_nccl",
     "The same under NCCL, where the GPU may in turn wait for other ranks."},
    {Metric::kAheadOfGpu, MetricGroup::kSystem, "ahead_of_gpu",
     "Under NCCL, a rank did not wait for its GPU, and yet was not late: the GPU was at work, or the rank was in MPI."},
});

constexpr const MetricInfo& info(Metric metric) { return kMetrics.at(raw(metric)); }

static_assert([] {
  for (const MetricInfo& entry : kMetrics) {
    if (&info(entry.metric) != &entry) return false;
  }
  return true;
}());

inline constexpr auto kWaitMetrics = [] {
  std::array<Metric, std::ranges::count(kMetrics, MetricGroup::kWait, &MetricInfo::group)> waits{};
  for (std::size_t count = 0; const MetricInfo& entry : kMetrics) {
    if (entry.group == MetricGroup::kWait) waits.at(count++) = entry.metric;
  }
  return waits;
}();

/// What a call of this role waits in, if not for a late receiver.
constexpr Metric wait_in(Role role) {
  switch (role) {
    case Role::kPoll:
      return Metric::kWaitPoll;
    case Role::kBarrier:
      return Metric::kWaitBarrier;
    case Role::kAllToAll:
      return Metric::kWaitNxN;
    case Role::kOneToAll:
      return Metric::kLateBroadcast;
    case Role::kAllToOne:
      return Metric::kEarlyReduce;
    case Role::kScan:
      return Metric::kEarlyScan;
    case Role::kIrregular:
      return Metric::kWaitIrregular;
    case Role::kSetup:
      return Metric::kWaitSetup;
    case Role::kFile:
      return Metric::kWaitFile;
    case Role::kEpoch:
    case Role::kFence:
      return Metric::kWaitRma;
    case Role::kFinalize:
      return Metric::kFinalizeWait;
    default:
      return Metric::kLateSender;
  }
}

/// A time for each metric.
struct MetricTimes {
  std::array<TimeSum, kMetrics.size()> times{};

  TimeSum& operator[](Metric metric) { return times[raw(metric)]; }
  TimeSum operator[](Metric metric) const { return times[raw(metric)]; }
  bool operator==(const MetricTimes&) const = default;

  MetricTimes& operator+=(const MetricTimes& other) {
    for (std::size_t index = 0; index < times.size(); ++index) times[index] += other.times[index];
    return *this;
  }

  /// All the time lost to other ranks between start-up and shut-down.
  [[nodiscard]] TimeSum waiting() const {
    TimeSum sum{};
    for (const Metric metric : kWaitMetrics) sum += (*this)[metric];
    return sum;
  }

  /// Most times are zero, so only a mask and the others are stored.
  template <class Archive>
  void save(Archive& archive) const {
    std::uint64_t present = 0;
    for (std::size_t index = 0; index < times.size(); ++index)
      present |= times[index] != 0ns ? std::uint64_t{1} << index : 0;
    archive(present);
    for (; present != 0; present &= present - 1) archive(times[std::countr_zero(present)]);
  }
  template <class Archive>
  void load(Archive& archive) {
    std::uint64_t present = 0;
    archive(present);
    for (; present != 0; present &= present - 1) archive(times[std::countr_zero(present) % times.size()]);
  }
};

}  // namespace waitline
