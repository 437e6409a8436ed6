// Every number on which a diagnosis depends. `scripts/bench diagnoses` shows what a change does to simulated jobs.
#pragma once

#include <cstddef>

#include "core/time.hpp"

namespace waitline {

// ---- For all detectors

/// A cause that all ranks share in must cost this many times the least loss, since every job has some noise.
inline constexpr double kSharedCause = 2;
/// A rank is short of CPU if it is ready to run but has no core for this share of its time. Interrupts and the
/// collector itself take only a few percent.
inline constexpr double kShortOfCpuShare = 0.15;
/// With this share, one call site or region stands for all, and the sentence leaves out the rest.
inline constexpr double kNearlyAll = 0.9;
/// The greater part.
inline constexpr double kMostly = 0.5;

// ---- Which code is to blame

/// More parts than this would not be read, and each has too few samples.
inline constexpr std::size_t kMostParts = 12;
/// A smaller share of the excess is within the noise of a few hundred samples.
inline constexpr double kLeastSampledPart = 0.02;
/// Call paths are measured exactly, so they are listed down to what still rounds to one percent.
inline constexpr double kLeastListedPart = 0.01;
/// Several paths may add up to one listed part, so each is taken down to a tenth of that.
inline constexpr double kLeastPath = 0.001;
/// A function is a candidate if it holds this much of the largest excess. It is above a half, so that a caller beats
/// each of two equal callees.
inline constexpr double kCandidateExcess = 0.6;
/// Candidates count as equally specific to the culprits within this margin, which is the noise of their samples.
inline constexpr double kSpecificityMargin = 0.12;
/// A more specific one takes another's place even within that margin if it has this much of the other's excess.
inline constexpr double kCallerExplains = 0.8;
/// A function stands for all that it calls only if the other ranks spend less than this of its share in it. Otherwise
/// it is a driver that all ranks run.
inline constexpr double kHardlyRunByOthers = 0.2;
/// With this much of the excess in functions without a name, debug symbols would change the answer.
inline constexpr double kMuchWithoutNames = 0.3;

// ---- Why a rank is late

/// Code marks a rank as having more work if the others lack this share of the rank's time in it. A rank that only lacks
/// a core runs all code in the same proportions.
inline constexpr double kDistinctCode = 0.6;
/// That code must also be this share of the rank's running time, or a few stray samples would do.
inline constexpr double kDistinctCodeShare = 0.1;
/// Without such code, the rank must run longer than the others by this share of its time. Cores that are shared run
/// slower by up to about as much.
inline constexpr double kClearlyMoreRunning = 0.2;
/// Its extra running must then explain this share of its delay, or the wait for a core is the greater cause.
inline constexpr double kRunningExplainsDelay = 0.25;
/// A wait for a core that explains most of a small delay still needs this share of the rank's time, since the
/// scheduler's counters are coarse.
inline constexpr double kMeasurableCpuWait = 0.03;

// ---- More work, or a slower core

/// Over some seconds, equal cores differ by up to this factor beyond what their yardsticks show, through sibling
/// threads, caches and memory. Balanced LAMMPS reaches 1.3 on a shared machine.
inline constexpr double kMostCoreSwing = 1.5;
/// A function's samples must exceed that by so many standard deviations, since several functions are tried.
inline constexpr double kBeyondSamplingNoise = 2.5;
/// A rank is sampled once in this time while it runs, and at least once in each turn of its collector while it sleeps.
inline constexpr Duration kSamplingPeriod = 10ms;
inline constexpr Duration kSleepSamplingPeriod = 80ms;
/// Swings even out over a run. A rank that has been this much slower all along, on a core that is not, has more work.
inline constexpr double kLastingExcess = 1.12;
/// They have not evened out before this time.
inline constexpr Duration kSwingsEvenOut = 4s;
/// The yardsticks of equal cores allow for less.
inline constexpr double kSlowerCore = 1.08;

// ---- Slow ranks

/// A steady culprit waits at most this share of what a typical rank does because of its origin. Ranks that take turns
/// at being slow wait about as long as each other.
inline constexpr double kSteadyInOrigin = 0.3;
/// The same over all origins. It is higher, since a slow rank may wait for another cause.
inline constexpr double kSteadyInAll = 0.4;
/// A rank is steady too if its work exceeds the mean by this share of a typical wait. Of ranks that take turns, none
/// comes near that once there are so many.
inline constexpr double kExtraExplainsWaits = 0.6;
inline constexpr double kRanksForMeanWork = 8;
/// Fewer intervals may hold a single delay, which cannot show whether a rank is slow throughout.
inline constexpr int kIntervalsThatTell = 3;
/// An interval with less than this share of an episode's worst one is noise before or after it.
inline constexpr double kEpisodeEdge = 0.2;
/// A brief episode speaks for itself if it has this share of all brief ones. It is above a half, so only one can.
inline constexpr double kDominantEpisode = 0.6;
/// A longer one does if it has this share of all that was lost meanwhile, so that two causes at once still can.
inline constexpr double kLeadingEpisode = 0.4;
/// The first losses of a rank, up to this share, are noise from before its cause began.
inline constexpr double kNoiseBeforeCause = 0.02;
/// Each round reads all losses again, and a job rarely has more groups that are each worth a finding.
inline constexpr int kMostSlowGroups = 12;
/// An origin with less of a leader's losses is noise, and must not draw other ranks into its group.
inline constexpr double kLeadersOrigin = 0.02;
/// A rank that waits less than this share of a typical wait is itself nearer to the slow ranks than to the rest.
inline constexpr double kHardlyWaits = 0.5;
/// Comparing samples costs time for each candidate. Beyond this many, their work is compared instead.
inline constexpr std::size_t kMostRanksComparedBySamples = 2048;
/// So many ranks have enough samples to say what is usual, where that is asked many times over.
inline constexpr std::size_t kWitnessRanks = 16;
/// A smaller excess is about ten samples, which have no shape.
inline constexpr Duration kLeastExcessWithShape = 100ms;
/// Ranks with one cause have this much of their excess in the same functions. It is low since samples are noisy, so the
/// rank must be as late too.
inline constexpr double kAlikeInSamples = 0.45;
/// A rank that only sleeps between its calls still has a sample or two of running code, which is no cause.
inline constexpr Duration kStraySamples = 30ms;
/// With this much in the same origins, which are measured exactly, or in the same functions, the shape alone convinces.
inline constexpr double kClearlyAlike = 0.7;
/// Where one function has most of a rank's excess, a rank with the same cause has at least this part of that share.
inline constexpr double kShareOfOthersFunction = 0.4;
/// A rank that is alike only by its shape must also have this much of the leader's excess.
inline constexpr double kAsMuchExcess = 0.6;
/// A rank that has caused this share of the leader's waiting is at times the last one itself.
inline constexpr double kAlsoLate = 0.25;
/// An origin is mended with the leader's if it has this share of the main one's samples of the leader's code.
inline constexpr double kOriginOfSameCode = 0.2;
/// Ranks with less than this share of the others' work hand it out, and do not take part in it.
inline constexpr double kIdleWork = 0.1;

// ---- Work that rises from rank to rank

/// With the middle half of the ranks spread over this share of the range, they are no two groups. An even slope has a
/// half.
inline constexpr double kSpreadOfSlope = 0.2;
/// Among a few ranks, one must lie this far from both ends of the range.
inline constexpr double kBetweenEnds = 0.25;
/// The ranks' work in the two halves of the evidence must be this alike. Ranks that take turns, or drifting cores, are
/// not.
inline constexpr double kLastingOrder = 0.9;
/// Ranks above this share of the range are named. All others but those below the second share have some extra too.
inline constexpr double kTopOfSlope = 0.6;
inline constexpr double kFootOfSlope = 0.05;

// ---- Two causes in turn

/// An interval with less of the claim's time does not count as one in which the culprit delayed others.
inline constexpr double kDelayingInterval = 0.005;
/// The lesser of two parts needs this share to be a cause of its own.
inline constexpr double kSecondCause = 0.1;
/// Together they need this share, or there are more than two.
inline constexpr double kTwoCausesTogether = 0.75;
/// At the turn, one must be this much further through its time than the other. Parts of one cause advance together.
inline constexpr double kSharpTurn = 0.8;
/// Fewer than kWitnessRanks, since every possible turn is tried.
inline constexpr std::size_t kWitnessesOfTurn = 8;

// ---- Other patterns among ranks

/// In one interval, the ranks with this share of the worst one's blame are the late ones. It is high, so that the
/// contrast with the rest is sharp.
inline constexpr double kLateInInterval = 0.7;
/// A rank with this many times the usual work in an origin has more of it, beyond the noise among equals.
inline constexpr double kMoreThanUsual = 1.2;
/// This share of that extra must show in its work as a whole, or it has only reached the same work from another call.
inline constexpr double kExtraShowsInAll = 0.25;
/// With more of the blame on one rank, that rank is slow, and the others do not take turns.
inline constexpr double kOneRankDominates = 0.6;
/// The work right after a wait is the serialised part only if it has this share of the loss.
inline constexpr double kWorkAfterWaits = 0.2;
/// Code keeps messages from moving if this share of the waiting for it is for progress. The rest is what follows from
/// those waits, and that is about as much again for each rank that they hold up.
inline constexpr double kBegunByNoProgress = 0.02;
/// Its ranks must wait this share of such a wait themselves. Otherwise they are late anyway, and progress gains little.
inline constexpr double kProgressComesBack = 0.4;
/// Another order must avoid this share of a loss. It is just under a half, since the sender may wait as long again for
/// the receiver's late work.
inline constexpr double kAvoidableByOrder = 0.4;
/// All ranks are in I/O if the one with least has this share of the mean. Otherwise the others wait for some.
inline constexpr double kEvenIo = 0.5;
/// With this share of the loss within the ranks, playing their MPI calls again would miss too much of the saving.
inline constexpr double kMuchOutsideMpi = 0.3;

// ---- Threads and Python

/// The threads' wait for a core must be this share of what they lose, or it does not explain that.
inline constexpr double kCpuWaitExplainsThreads = 0.4;
/// Serial code is a finding all the same if its own running time is this many times what makes one.
inline constexpr double kSerialBesideOffCpu = 4;
/// A slow rank's threads are the cause if their extra loss is this share of what each other rank waits for it. With two
/// threads, at most half of the delay is such a loss.
inline constexpr double kThreadsExplainDelay = 0.3;
/// They must also lose this many times as much as the threads of other ranks.
inline constexpr double kThreadsLoseMore = 2;
/// Samples show a team's imbalance if the threads differ by this share of the loss. Otherwise they take turns.
inline constexpr double kSteadyImbalance = 0.5;
/// Serial code takes at least as long as a rank's threads are idle beside it on average. With samples of less than this
/// share of that, they are idle for another reason.
inline constexpr double kSerialExplainsIdle = 0.4;
/// With this share of the samples, one worker is named. Pools hand out tasks by chance, so a lower one would mislead.
inline constexpr double kMostlyOneWorker = 0.8;
/// Tasks of one length still differ a little, so the last ones are long only with this share of their time beyond that.
inline constexpr double kOutlastsOthers = 0.15;
/// Samples cannot rank late ranks finely, so all with this share of the worst one's blame are named.
inline constexpr double kLatePeer = 0.5;

// ---- The course of a run

/// A shorter run has no trend that anyone could act on.
inline constexpr Duration kLeastTimeForTrend = 4s;
inline constexpr Duration kLeastSlowing = 1s;
/// Steps have slowed down once they take this many times as long. Where no code stands out it takes the second, since a
/// shared core alone drifts by half.
inline constexpr double kSlowedDown = 1.3;
inline constexpr double kSlowerThanCoresDrift = 1.8;
/// A function stands out if it has grown this many times as much as the rest, and by this share of the slowing.
inline constexpr double kGrowsMoreThanRest = 1.5;
inline constexpr double kExplainsSlowing = 0.3;
/// With less than this share of its earlier time, a function belongs to an earlier phase.
inline constexpr double kCodeHasGone = 0.25;
inline constexpr double kStandsOutAmongRanks = 1.25;
/// A growth is told if memory will run out within the first of these. In a job with steps, the second suffices.
inline constexpr Duration kSoonOutOfMemory = 10min;
inline constexpr Duration kEverOutOfMemory = 168h;
/// Every program spends some time in system calls on files that do not sleep, so those count only by this share.
inline constexpr double kWeightOfFileCalls = 0.5;

// ---- Memory

/// Above this share of its limit, one more copy of an array ends a process.
inline constexpr double kMemoryNearlyFull = 0.9;
/// Below this share, growth is most likely the loading of data, and will stop.
inline constexpr double kMemoryHalfFull = 0.5;
/// A user needs about this long to see a warning and interrupt.
inline constexpr Duration kMemoryWarning = 20s;
/// Growth counts if it has lasted for two such spans, since one large allocation is no trend.
inline constexpr Duration kMemoryGrowthSpan = 1s;
/// The latest cell that took this share of the memory is the one that the user can still do something about.
inline constexpr double kTookMuchMemory = 0.25;
/// A line that took less is not named, since mending it would not help.
inline constexpr double kTookSomeMemory = 0.05;

// ---- A notebook's cell

/// A cell is judged once it has run so long, and on that much of its latest time. Nobody tunes a shorter one.
inline constexpr Duration kCellJudgedAfter = 5s;
/// A thread that sleeps for more than the first share waits, and one that sleeps for less than the second computes.
/// The gap keeps a cell that does both from having two findings in turn.
inline constexpr double kCellWaits = 0.7;
inline constexpr double kCellComputes = 0.3;
/// Less than this of a core, or of a GPU, is polling and bookkeeping.
inline constexpr double kSomeWork = 0.3;
/// With less than this share of the cores in use, more workers would gain enough to notice.
inline constexpr double kLeavesCoresIdle = 0.7;
/// One busy thread measures between these two, with the helpers that a kernel has.
inline constexpr double kLeastOfOneCore = 0.6;
inline constexpr double kMostOfOneCore = 1.2;

// GPUs that are not used.

/// A job may import, read and compile for so long before it first uses a GPU.
inline constexpr Duration kFirstGpuUsedWithin = 2min;
/// Its ranks then take theirs at about the same time.
inline constexpr Duration kOtherGpusFollowWithin = 3s;

}  // namespace waitline
