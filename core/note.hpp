// What a report or a finding lacks, as facts. exporters/text/note_text.cpp has the words.
#pragma once

#include <string>
#include <vector>

#include "core/ids.hpp"
#include "core/time.hpp"

namespace waitline {

/// Checkpoints and frames have these numbers.
enum class NoteKind : std::uint8_t {
  kRelayed = 0,  // its subject is a whole sentence from elsewhere: a probe, a stack, an older checkpoint
  // From the analysis.
  kUnseenRanks = 1,
  kSilentCollector = 2,
  kMoreSilentCollectors = 3,
  kNoFinalize = 4,
  kLostFromSight = 5,
  kStaleRanks = 6,
  kSkippedEvents = 7,
  kDroppedEvents = 8,
  kUnmatchedHalves = 9,
  kIncompleteCollectives = 10,
  // From a collector.
  kJoinedLate = 11,
  kCorruptRing = 12,
  kAborted = 13,
  kUnknownCommunicators = 14,
  kOtherJobs = 15,
  kUnreadableFiles = 16,
  kUnpairedAtAttach = 17,
  kNoPythonStacks = 18,
  // From a replay.
  kNoClockResolution = 19,
  kNoMpiRanks = 20,
  kRecording = 21,
  kUnbalancedRegions = 22,
  kUnplacedRecords = 23,
  kUnfinishedReceives = 24,
  kPassedOver = 25,
  kWaitsOnly = 26,
  // From a command.
  kAnalysisFailed = 27,
  kNoMpiProcess = 28,
  kStillRunning = 29,
  kOnlyThisNode = 30,
  kUnusableAgentPath = 31,
  kNoSafePoint = 32,
  kNoRankMoved = 33,
  // A finding's caveat.
  kNoSampling = 34,
  kArchiveHidesReason = 35,
  kMessageMayBeLost = 36,
  kOtherThreads = 37,
  kSilentRanks = 38,
  kOutOfMemory = 39,
  kNotOutOfMemory = 40,
  // Others.
  kTooManyCallPaths = 41,
  kOpenMpTasks = 42,
  kNestedTeams = 43,
  kUnwatchedThreads = 44,
  kSeveralRuntimes = 45,
  kNoExit = 46,
  kTooManyThreads = 47,
  kPythonFailed = 48,
  kOnlyBusiestThread = 49,
  kUnreadableProcess = 50,
  kUnseenCpuTime = 51,
  kLoneCopy = 52,
  kTimeLimit = 53,  // a finding's caveat
  kUnderNccl = 54,
  kNcclWithoutUse = 55,
  kOverBudget = 56,
  kFailedBeforeMpi = 57,
  kEndlessPolls = 58,  // a finding's caveat
};
inline constexpr NoteKind kLastNoteKind = NoteKind::kEndlessPolls;

/// Each kind uses some of the fields.
struct Note {
  NoteKind kind = NoteKind::kRelayed;
  std::vector<WorldRank> ranks;
  std::uint64_t count = 0;
  Duration time{};
  std::string subject;  // a name, or a cause as the system gave it

  auto operator<=>(const Note&) const = default;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(kind, ranks, count, time, subject);
  }
};

}  // namespace waitline
