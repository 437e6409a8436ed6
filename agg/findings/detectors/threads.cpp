// A rank's threads wait for the slowest of them or for a lock, or are idle while one works.
#include "agg/findings/detectors/detectors.hpp"
#include "agg/findings/thread_contrast.hpp"

namespace waitline {
namespace {

struct Kind {
  SiteId origin;
  Reason reason;
};

constexpr auto kKinds = std::to_array<Kind>(
    {{kLockOrigin, Reason::kLock}, {kBarrierOrigin, Reason::kUnevenThreads}, {kSerialOrigin, Reason::kSerial}});

/// A thread that has no CPU is late through no fault of its code.
bool lacks_cpus(const Claim& claim, const Inquiry& inquiry) {
  const std::vector<WorldRank> ranks = claim.culprits.above(0.25);
  const RankProfiles::Times times = inquiry.evidence.profiles.times(pick(ranks, claim.first, claim.last));
  return times.kept_off > 0.15 * times.outside && times.kept_off > 0.4 * claim.time / static_cast<double>(ranks.size());
}

/// If ranks are slow because of their threads, that and the others' waiting for them are one cause.
void pass_blame_through(Diagnosis& slow, const Kind& kind, Inquiry& inquiry) {
  const std::vector<WorldRank>& culprits = slow.waits.causing;
  const Interval first = inquiry.evidence.losses[slow.losses.front()].interval;
  const Claim all =
      inquiry.select([&](const Loss& loss) { return loss.origin == kind.origin && loss.interval >= first; });
  const Claim own = inquiry.select([&](const Loss& loss) {
    return loss.origin == kind.origin && loss.interval >= first && std::ranges::binary_search(culprits, loss.culprit);
  });
  const double each = own.time / static_cast<double>(culprits.size());
  const double usual =
      (all.time - own.time) / std::max(static_cast<double>(inquiry.evidence.ranks - culprits.size()), 1.0);
  if (each - usual < 0.3 * slow.time / static_cast<double>(slow.waits.waiting.size()) || each < 2 * usual ||
      lacks_cpus(own, inquiry))
    return;
  const Diagnosis threads = explain_threads(own, kind.origin, inquiry);
  slow.reason = kind.reason;
  slow.is_sampled = threads.is_sampled;
  slow.waits.cause = threads.waits.cause;
  inquiry.extend(slow, own);
}

void diagnose_kind(const Kind& kind, Inquiry& inquiry) {
  for (Diagnosis& known : inquiry.diagnoses) {
    if (known.reason == Reason::kMoreWork || known.reason == Reason::kBlocked) pass_blame_through(known, kind, inquiry);
  }
  const Claim claim = inquiry.select([&](const Loss& loss) { return loss.origin == kind.origin; });
  if (claim.time < kSharedCause * inquiry.evidence.threshold) return;
  if (lacks_cpus(claim, inquiry)) {
    if (kind.reason != Reason::kSerial) inquiry.mark_crowded(claim);
    return;
  }
  Diagnosis diagnosis = explain_threads(claim, kind.origin, inquiry);
  diagnosis.reason = kind.reason;
  diagnosis.waits.causing = claim.culprits.above(0.25);
  // The idle threads' time would take over the work; or the slow thread would be as quick as the others.
  const double threads = inquiry.evidence.profiles.threads_of(claim.culprits.heaviest());
  diagnosis.mend = {.way = Mend::kByShare,
                    .saved_share = share_of_least(claim, inquiry.evidence.ranks),
                    .removed_factor = kind.reason == Reason::kLock ? 1 : threads / std::max(threads - 1, 1.0)};
  inquiry.conclude(std::move(diagnosis), claim, inquiry.suffering_from(claim));
}

}  // namespace

void detect_threads(Inquiry& inquiry) {
  for (const Kind& kind : kKinds) diagnose_kind(kind, inquiry);
}

}  // namespace waitline
