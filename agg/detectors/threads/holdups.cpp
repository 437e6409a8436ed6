// Threads or processes hold each other or a GPU up, or make tiny calls on files. Their collector has said how, and this
// finds the code.
#include <cmath>

#include "agg/detectors/causes/thread_contrast.hpp"
#include "agg/detectors/detectors.hpp"

namespace waitline {
namespace {

constexpr auto kReasonsOfHoldups = std::to_array<std::pair<LossKind, Reason>>({
    {LossKind::kStraggler, Reason::kUnevenWorkers},
    {LossKind::kUnfedWorkers, Reason::kUnfedWorkers},
    {LossKind::kGil, Reason::kGil},
    {LossKind::kHeldLock, Reason::kLock},
    {LossKind::kSlowStage, Reason::kSlowStage},
    {LossKind::kStarvedLoop, Reason::kStarved},
    {LossKind::kBlockedLoop, Reason::kBlockedLoop},
    {LossKind::kGarbage, Reason::kGarbageCollection},
    {LossKind::kShortOfCpu, Reason::kOffCpu},
    {LossKind::kSmallIo, Reason::kSmallIo},
    {LossKind::kIdleGpu, Reason::kGpuIdle},
    {LossKind::kSerialStart, Reason::kSerial},
});

/// The latest one with the hint and the command that have most time behind them.
const Holdup* typical_holdup(LossKind kind, const Evidence& evidence) {
  enum class Command : std::uint64_t {};
  const auto command_of = [](const Holdup& holdup) { return Command{combine(0, holdup.circumstances.command)}; };
  Weights<Hint> hints;
  Weights<Command> commands;
  for (const HoldupRow& row : evidence.holdups) {
    if (row.holdup.kind == kind) hints.add(row.holdup.circumstances.hint, nanoseconds(row.holdup.lost));
  }
  // A long task looks like any other until it has outlasted them.
  const bool outlasts =
      hints.heaviest() == Hint::kLastRound && hints.of(Hint::kBeganLate) > kOutlastsOthers * hints.of(Hint::kLastRound);
  const Hint hint = outlasts ? Hint::kBeganLate : hints.heaviest();
  const auto fits = [&](const Holdup& holdup) { return holdup.kind == kind && holdup.circumstances.hint == hint; };
  for (const HoldupRow& row : evidence.holdups) {
    if (fits(row.holdup)) commands.add(command_of(row.holdup), nanoseconds(row.holdup.lost));
  }
  const Holdup* typical = nullptr;
  for (const Command command = commands.heaviest(); const HoldupRow& row : evidence.holdups) {
    // Advice for a crowd must hold while all its workers are busy.
    if (fits(row.holdup) && command_of(row.holdup) == command &&
        (typical == nullptr || !typical->placement.is_worse_than(row.holdup.placement)))
      typical = &row.holdup;
  }
  return typical;
}

/// Calls that sleep count in full.
double weight_of_small_io(const Claim& claim, const Evidence& evidence) {
  double all = 0;
  double asleep = 0;
  evidence.profiles.for_each_sample(spans_of(claim.culprits.main(), claim.first, claim.last),
                                    [&](const Sample& sample, double time) {
                                      all += sample.has(Sample::kInSmallIo) ? time : 0;
                                      asleep += sample.has(Sample::kInSmallIo) && sample.blocked ? time : 0;
                                    });
  return std::lerp(kWeightOfFileCalls, 1.0, all > 0 ? asleep / all : 0);
}

/// Where only some ranks make many tiny calls, that is why the others wait for them.
void rename_slow_ranks(const Claim& claim, Inquiry& inquiry) {
  for (Diagnosis& slow : inquiry.diagnoses) {
    if (!is_longer_computing(slow.reason) && slow.reason != Reason::kBlocked) continue;
    double own = 0;
    for (const WorldRank rank : slow.waits.causing)
      own += claim.culprits.of(rank) / static_cast<double>(slow.waits.causing.size());
    const Holdup* typical = typical_holdup(LossKind::kSmallIo, inquiry.evidence);
    if (typical == nullptr || own < kMostly * slow.time / static_cast<double>(slow.waits.waiting.size()) ||
        !find_code_behind(LossKind::kSmallIo, claim, inquiry.evidence, slow.waits))
      continue;
    std::tie(slow.reason, slow.is_sampled, slow.waits.circumstances) =
        std::tuple(Reason::kSmallIo, true, typical->circumstances);
  }
}

}  // namespace

void detect_holdups(Inquiry& inquiry) {
  const Evidence& evidence = inquiry.evidence;
  if (evidence.holdups.empty()) return;
  // Ranks that wait for each other gain only what all of them are rid of. What some lose makes those the late ones.
  const bool are_coupled = evidence.profiles.have_waited_for_peers();
  for (const auto& [kind, reason] : kReasonsOfHoldups) {
    const Claim claim = inquiry.select(kind);
    const double share = are_coupled ? share_of_least(claim, evidence.ranks) : 1.0 / evidence.ranks;
    if (kind == LossKind::kSmallIo && claim.time > 0 && share * evidence.ranks < kEvenIo)
      rename_slow_ranks(claim, inquiry);
    if (claim.time * (kind == LossKind::kSmallIo && claim.time > 0 ? weight_of_small_io(claim, evidence) : 1) <
            kSharedCause * evidence.least_loss ||
        share * evidence.ranks < kEvenIo)
      continue;
    Diagnosis diagnosis{.reason = reason, .is_sampled = true, .mend = {.way = Mend::kAsBooked, .saved_share = share}};
    Bottleneck& waits = diagnosis.waits;
    waits.causing = claim.culprits.above(0);
    const Holdup* typical = typical_holdup(kind, evidence);
    if (typical == nullptr || !find_code_behind(kind, claim, evidence, waits)) continue;
    waits.circumstances = typical->circumstances;
    waits.next_stage = evidence.sites.users_place_of(typical->next_stage);
    waits.placement = typical->placement;
    inquiry.conclude(std::move(diagnosis), claim, inquiry.waiters_of(claim));
  }
}

}  // namespace waitline
