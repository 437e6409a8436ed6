// A rank's threads wait for the slowest of them or for a lock, or are idle while one works.
#include "agg/detectors/causes/explain.hpp"
#include "agg/detectors/causes/thread_contrast.hpp"
#include "agg/detectors/detectors.hpp"

namespace waitline {
namespace {

struct ThreadLoss {
  LossKind kind;
  Reason reason;
};

constexpr auto kThreadLosses = std::to_array<ThreadLoss>({{LossKind::kOmpLock, Reason::kLock},
                                                          {LossKind::kOmpBarrier, Reason::kUnevenThreads},
                                                          {LossKind::kSerialCode, Reason::kSerial}});

/// A thread that has no CPU is late through no fault of its code.
bool lacks_cpus(const Claim& claim, const Inquiry& inquiry) {
  const std::vector<WorldRank> ranks = claim.culprits.main();
  const RankProfiles::Times times = inquiry.evidence.profiles.times(spans_of(ranks, claim.first, claim.last));
  return is_short_of_cpu(times, false) &&
         times.kept_off > kCpuWaitExplainsThreads * claim.time / static_cast<double>(ranks.size());
}

/// Whether the first threads have really run serial code for long, and not only waited for a CPU between regions.
bool runs_serial_code(const Claim& claim, const Inquiry& inquiry) {
  const std::vector<WorldRank> ranks = claim.culprits.main();
  double running = 0;
  inquiry.evidence.profiles.for_each_sample(
      spans_of(ranks, claim.first, claim.last), [&](const Sample& sample, double time) {
        running += sample.thread == 0 && !sample.blocked && !sample.has(Sample::kInParallel) ? time : 0;
      });
  return running * static_cast<double>(ranks.size()) > kSerialBesideOffCpu * inquiry.evidence.least_loss;
}

/// If ranks are slow because of their threads, that and the others' waiting for them are one cause.
void pass_blame_through(Diagnosis& slow, const ThreadLoss& sought, Inquiry& inquiry) {
  const std::vector<WorldRank>& culprits = slow.waits.causing;
  const Interval first = inquiry.evidence.losses[slow.losses.front()].interval;
  const Claim all =
      inquiry.select([&](const Loss& loss) { return loss.kind == sought.kind && loss.interval >= first; });
  const Claim own = inquiry.select([&](const Loss& loss) {
    return loss.kind == sought.kind && loss.interval >= first && std::ranges::binary_search(culprits, loss.culprit);
  });
  const double each = own.time / static_cast<double>(culprits.size());
  const double usual =
      (all.time - own.time) / std::max(static_cast<double>(inquiry.evidence.ranks - culprits.size()), 1.0);
  if (each - usual < kThreadsExplainDelay * slow.time / static_cast<double>(slow.waits.waiting.size()) ||
      each < kThreadsLoseMore * usual || lacks_cpus(own, inquiry))
    return;
  const Diagnosis threads = explain_threads(own, sought.kind, inquiry);
  slow.reason = sought.reason;
  slow.is_sampled = threads.is_sampled;
  slow.waits.cause = threads.waits.cause;
  slow.waits.variant = threads.waits.variant;
  slow.waits.slow_threads = threads.waits.slow_threads;
  inquiry.extend(slow, own);
}

void diagnose_threads(const ThreadLoss& sought, Inquiry& inquiry) {
  for (Diagnosis& known : inquiry.diagnoses) {
    if (known.reason == Reason::kMoreWork || known.reason == Reason::kSlowRank || known.reason == Reason::kBlocked)
      pass_blame_through(known, sought, inquiry);
  }
  const Claim claim = inquiry.select(sought.kind);
  if (claim.time < kSharedCause * inquiry.evidence.least_loss) return;
  if (lacks_cpus(claim, inquiry) && (sought.reason != Reason::kSerial || !runs_serial_code(claim, inquiry))) {
    if (sought.reason != Reason::kSerial) inquiry.mark_crowded(claim);
    return;
  }
  Diagnosis diagnosis = explain_threads(claim, sought.kind, inquiry);
  diagnosis.reason = sought.reason;
  diagnosis.waits.causing = claim.culprits.main();
  // The idle threads' time would take over the work; or the slow thread would be as quick as the others.
  const double threads = inquiry.evidence.profiles.threads_of(claim.culprits.heaviest());
  diagnosis.mend = {.way = Mend::kByShare,
                    .saved_share = share_of_least(claim, inquiry.evidence.ranks),
                    .removed_factor = sought.reason == Reason::kLock ? 1 : threads / std::max(threads - 1, 1.0)};
  inquiry.conclude(std::move(diagnosis), claim, inquiry.waiters_of(claim));
}

}  // namespace

void detect_threads(Inquiry& inquiry) {
  for (const ThreadLoss& sought : kThreadLosses) diagnose_threads(sought, inquiry);
}

}  // namespace waitline
