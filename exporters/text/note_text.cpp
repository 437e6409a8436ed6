#include "exporters/text/note_text.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "exporters/text/text_layout.hpp"

namespace waitline {

std::string describe(const Note& note) {
  const std::string ranks = describe_ranks(note.ranks);
  const auto count = [&](std::string_view one, std::string_view many) { return counted(note.count, one, many); };
  switch (note.kind) {
    case NoteKind::kRelayed:
      return note.subject;
    case NoteKind::kUnseenRanks:
      return "Nothing was seen of " + ranks +
             ". Likely causes: a node without a collector, a program that is linked statically or started without the "
             "preload, or an end before MPI_Init returned.";
    case NoteKind::kSilentCollector:
      return fmt::format("The collector on {} has been silent for {} s, so the latest events of {} are missing.",
                         note.subject, note.time / 1s, ranks);
    case NoteKind::kMoreSilentCollectors:
      return count("more collector is", "more collectors are") + " silent.";
    case NoteKind::kNoFinalize:
      return "MPI_Finalize was not seen on " + ranks + ".";
    case NoteKind::kNoExit:
      return "The program failed, or did not reach its exit.";
    case NoteKind::kPythonFailed:
      return "Python did not end with the status 0" + (note.ranks == std::vector{WorldRank{0}} ? "" : " on " + ranks) +
             ".";
    case NoteKind::kOnlyBusiestThread:
      return "A process's first thread has no events, so its busiest thread stands for it. The regions of the others "
             "are "
             "left out.";
    case NoteKind::kLostFromSight:
      return "Waitline lost sight of " + ranks + " before the end. What came after, and how the job ended, is unknown.";
    case NoteKind::kStaleRanks:
      return "The efficiency leaves out " + ranks + ", for lack of recent data.";
    case NoteKind::kSkippedEvents:
      return count("event was", "events were") +
             " lost when a collector or the aggregators restarted, and counted as dropped. The waits are lower bounds.";
    case NoteKind::kDroppedEvents:
      return count("event was", "events were") +
             " dropped, so the waits are lower bounds. The efficiency is not affected.";
    case NoteKind::kUnmatchedHalves:
      return count("send or receive has", "sends or receives have") +
             " no known partner. Waits for such a message are not counted.";
    case NoteKind::kIncompleteCollectives:
      return count("collective call lacks", "collective calls lack") +
             " another member's record. Waits in such a call are not counted.";
    case NoteKind::kJoinedLate:
      return "The job was running already. All figures are of the time in which it was watched.";
    case NoteKind::kCorruptRing:
      return capital(ranks) + " has overwritten its ring, so some of its events are lost.";
    case NoteKind::kAborted:
      return fmt::format("{} called MPI_Abort with code {}.", capital(ranks), static_cast<std::int32_t>(note.count));
    case NoteKind::kUnknownCommunicators:
      return "On " + ranks + ", " + count("call was", "calls were") +
             " on a communicator whose making was not seen. Messages and waits there are not counted.";
    case NoteKind::kOtherJobs:
      return fmt::format(
          "On {}, calls with another job, which was spawned or connected to, took {:.3g} s. That counts as time in "
          "MPI, but as no wait.",
          ranks, seconds(note.time));
    case NoteKind::kUnreadableFiles:
      return fmt::format("Functions are shown as offsets where the collector cannot read their file: {}{}.",
                         note.subject, note.count > 0 ? fmt::format(", and {} more", note.count) : "");
    case NoteKind::kUnpairedAtAttach:
      return count("send, receive or collective call was", "sends, receives and collective calls were") +
             " not paired, because it was not yet certain what had been in flight when the probe came. Their waits are "
             "not counted.";
    case NoteKind::kNoPythonStacks:
      return "Python's functions and lines are missing, because " + note.subject + ".";
    case NoteKind::kTooManyThreads:
      return "Of a program's processes and threads, only the first " + std::to_string(note.count) + " are sampled.";
    case NoteKind::kNoClockResolution:
      return "The archive does not state its clock's resolution. Nanoseconds are assumed.";
    case NoteKind::kNoMpiRanks:
      return "The archive defines no MPI ranks, so it shows no waits. Each process counts as a rank.";
    case NoteKind::kRecording:
      return "This is a flight recording: the job's last seconds before it was written.";
    case NoteKind::kUnbalancedRegions:
      return count("region is", "regions are") +
             " entered and not left, or left and not entered. Open ones end with the region around them.";
    case NoteKind::kUnplacedRecords:
      return count("record names", "records name") +
             " a communicator or peer that the archive does not define. Such records are left out.";
    case NoteKind::kUnfinishedReceives:
      return count("non-blocking receive has", "non-blocking receives have") +
             " no record of completion. If one took a message, later receives on its channel are paired one too early.";
    case NoteKind::kPassedOver:
      return "The replay passes over " + count("record", "records") + " of " + note.subject + ".";
    case NoteKind::kTooManyCallPaths:
      return "A rank has made MPI calls from " + counted(note.count, "call path") +
             ", which is the limit. Calls from further paths count, but without their place in the code.";
    case NoteKind::kOpenMpTasks:
      return "Some parallel regions have OpenMP tasks, which threads run while in barriers. Those barriers count as "
             "work, so wait_omp_barrier is a lower bound.";
    case NoteKind::kNestedTeams:
      return "Nested parallel regions count as work of the outer team. Their threads are only in the profile.";
    case NoteKind::kUnwatchedThreads:
      return "Some OpenMP threads are only in the profile, and their waits are missing: their code was loaded "
             "with dlopen, the runtime is linked statically or has another tool, the team has more than 255 threads, "
             "or another thread than the main one starts it.";
    case NoteKind::kSeveralRuntimes:
      return "A process has loaded several OpenMP runtimes, so the waits of its threads are missing or incomplete.";
    case NoteKind::kWaitsOnly:
      return "With --waits-only, blame, its findings, the critical path, overlap and the history are left out.";
    case NoteKind::kAnalysisFailed:
      return "The analysis stopped early: " + note.subject + ".";
    case NoteKind::kFailedBeforeMpi:
      return "No process got through MPI_Init with the probe loaded, and the command failed. Its own messages should "
             "say why.";
    case NoteKind::kNoMpiProcess:
      return "No process got through MPI_Init with the probe loaded, so no wait in MPI is known. Likely causes: it "
             "failed before or in MPI_Init, or never called it; it is linked statically; or its ranks start where "
             "LD_PRELOAD does not reach, as under sudo, in a container or on a node without a collector.";
    case NoteKind::kLoneCopy:
      return fmt::format(
          "The launcher started {} copies of this program, but MPI gave each a world of one rank, so all do the whole "
          "work. Unless that is meant, the launcher is not that of the program's MPI library: use that library's "
          "mpirun, or give srun the right --mpi.",
          note.count);
    case NoteKind::kUnreadableProcess:
      return "The profile lacks " + note.subject + ", because the collector may not read that process.";
    case NoteKind::kUnseenCpuTime:
      return fmt::format("The profile lacks {} of CPU time, which is {} % of what the kernel has counted for the job.",
                         format_time(note.time), note.count);
    case NoteKind::kStillRunning:
      return "Some ranks were still running when the command ended.";
    case NoteKind::kOnlyThisNode:
      return "Only this node was watched. If the job has ranks on others, use --nodes many.";
    case NoteKind::kUnusableAgentPath:
      return "Open MPI's ranks on other nodes are not watched: mpirun cannot take a path like " + note.subject + ".";
    case NoteKind::kNoSafePoint:
      return "No safe point to load the probe came on " + ranks +
             ", so nothing was changed there. Try again when the job computes or is in MPI, not in a long sleep or "
             "I/O.";
    case NoteKind::kNoRankMoved:
      return "No rank moved on to another call, so the job may be hung.";
    case NoteKind::kNoSampling:
      return "No function is named, because stacks cannot be sampled: " + note.subject + ".";
    case NoteKind::kArchiveHidesReason:
      return "An archive does not tell work from sleep or I/O.";
    case NoteKind::kMessageMayBeLost:
      return "It looks like a deadlock, but events were lost, so a message may still be under way.";
    case NoteKind::kOtherThreads:
      return "It is a deadlock, unless another thread on " + ranks + " is yet to call MPI.";
    case NoteKind::kEndlessPolls:
      return "It is a deadlock, unless the loop that polls on " + ranks + " has another way to end.";
    case NoteKind::kSilentRanks:
      return "Nothing recent is known of " + ranks + ", so it may be a deadlock.";
    case NoteKind::kOutOfMemory:
      return "It ran out of memory.";
    case NoteKind::kTimeLimit:
      return "Its time limit was reached.";
    case NoteKind::kUnderNccl:
      return "The efficiency is unknown: under NCCL, a rank that waits for its GPU may wait for its own kernels or for "
             "other ranks. A rank whose host is late is found, but one whose GPU is slow is not.";
    case NoteKind::kNcclWithoutUse:
      return "The driver does not tell each rank's use of its GPU. So all of a rank's extra time on the host counts as "
             "late, although some of it may run beside its kernels.";
    case NoteKind::kOverBudget:
      return fmt::format(
          "The job makes more MPI calls than Waitline's budget allows for, so they were analysed in {} % of its time. "
          "The efficiency and the profile are of all of it. Waits, calls and messages are estimates from the analysed "
          "stretches, and steps are not counted.",
          note.count);
    case NoteKind::kNotOutOfMemory:
      return "The memory limit was not the cause.";
  }
  return note.subject;
}

}  // namespace waitline
