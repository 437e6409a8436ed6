// A Python pool's workers wait for a straggler or for tasks, or threads wait for the GIL.
#include "agg/detectors/causes/code_contrast.hpp"
#include "agg/detectors/detectors.hpp"

namespace waitline {
namespace {

/// The other saving is a multiple of this one, which therefore must not be 0.
constexpr double kLeastSavedShare = 1e-4;

void diagnose_pool(LossKind kind, Reason reason, Inquiry& inquiry) {
  const Evidence& evidence = inquiry.evidence;
  const Claim claim = inquiry.select(kind);
  if (claim.time < kSharedCause * evidence.least_loss) return;
  enum class Worker : std::uint32_t {};
  Weights<Worker> workers;
  SampleSums sums;
  double holding_gil = 0;
  evidence.profiles.for_each_sample(std::array{RankSpan{WorldRank{0}, claim.first, claim.last}},
                                    [&](const Sample& sample, double time) {
                                      if (sample.cause_of != kind) return;
                                      sums.own.add(sample.place, time);
                                      sums.own_in_origins.add(sample.place, time);
                                      workers.add(Worker{sample.worker}, time);
                                      holding_gil += sample.has(Sample::kHoldsLock) ? time : 0;
                                    });
  Contrast code = contrast(sums, evidence.sites);
  if (code.parts.empty()) return;

  Diagnosis diagnosis{.reason = reason, .is_sampled = true, .mend = {.way = Mend::kByShare, .saved_share = 1}};
  diagnosis.waits.causing = {WorldRank{0}};
  diagnosis.waits.cause = {
      .place = code.parts.front().place, .called_from = code.parts.front().called_from, .parts = std::move(code.parts)};
  if (reason == Reason::kUnevenWorkers) {
    diagnosis.waits.worker = workers.largest_share() > kMostlyOneWorker ? raw(workers.heaviest()) : 0;
    // Threads gain nothing from sharing work that holds the GIL. Removed, all the straggler's time alone is saved.
    diagnosis.mend.saved_share = std::max(1 - holding_gil / workers.sum(), kLeastSavedShare);
    diagnosis.mend.removed_factor = workers.sum() / claim.time / diagnosis.mend.saved_share;
  }
  inquiry.conclude(std::move(diagnosis), claim, inquiry.waiters_of(claim));
}

}  // namespace

void detect_pools(Inquiry& inquiry) {
  diagnose_pool(LossKind::kStraggler, Reason::kUnevenWorkers, inquiry);
  diagnose_pool(LossKind::kUnfedWorkers, Reason::kUnfedWorkers, inquiry);
  diagnose_pool(LossKind::kGil, Reason::kGil, inquiry);
}

}  // namespace waitline
