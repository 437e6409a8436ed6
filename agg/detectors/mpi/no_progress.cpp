// Large messages stand still while a rank computes. It has no more work than the others, so it waits for them in turn.
#include "agg/detectors/causes/explain.hpp"
#include "agg/detectors/detectors.hpp"

namespace waitline {

void detect_no_progress(Inquiry& inquiry) {
  const Evidence& evidence = inquiry.evidence;
  const auto is_for_progress = [](const WaitState& wait) { return wait.metric == Metric::kWaitProgress; };
  if (std::ranges::none_of(evidence.waits, is_for_progress)) return;
  Weights<SiteId> all_by_origin;
  Weights<SiteId> for_progress_by_origin;
  Weights<WorldRank> all_by_waiter;
  Weights<WorldRank> for_progress_by_waiter;
  Weights<SiteId> sites;
  for (const WaitState& wait : evidence.waits) {
    if (!wait.is_mpi_wait()) continue;
    all_by_origin.add(wait.origin, wait.time);
    all_by_waiter.add(wait.waiter, wait.time);
    if (!is_for_progress(wait)) continue;
    for_progress_by_origin.add(wait.origin, wait.time);
    for_progress_by_waiter.add(wait.waiter, wait.time);
    sites.add(wait.site, wait.time);
  }
  const Claim claim = inquiry.select([&](const Loss& loss) {
    return loss.blames_a_rank_in_mpi() && !is_mpi_call(loss.origin, evidence.sites) &&
           for_progress_by_origin.of(loss.origin) > kBegunByNoProgress * all_by_origin.of(loss.origin);
  });
  if (claim.time < evidence.least_loss) return;
  // All that follows from these waits goes to the rank that happens to be last, so each is measured against one wait.
  const double least_blame = kAlsoLate * std::min(for_progress_by_waiter.typical(), claim.culprits.typical());
  const std::vector<WorldRank> causing =
      claim.culprits.above(least_blame / claim.culprits.of(claim.culprits.heaviest()));
  double culprits_waiting = 0;
  for (const WorldRank rank : causing) culprits_waiting += all_by_waiter.of(rank) / static_cast<double>(causing.size());
  if (culprits_waiting < kProgressComesBack * for_progress_by_waiter.typical()) return;
  // A rank without a core ends its transfer only when its peer makes room, which looks the same.
  const Interval from = sampled_from(claim, inquiry.grid);
  if (is_short_of_cpu(evidence.profiles.times(spans_of(for_progress_by_waiter.main(), from, claim.last)), true) &&
      evidence.profiles.times(spans_of(causing, from, claim.last)).running > kMostly * claim.culprits.typical())
    return;

  Diagnosis diagnosis = explain(claim, {spans_of(causing, from, claim.last)}, evidence);
  diagnosis.reason = Reason::kNoProgress;
  diagnosis.waits.causing = causing;
  diagnosis.mend = {.way = Mend::kProgress, .culprits = causing};
  // The waits that follow from it are as long, but it is mended where the message stands still.
  Waiters waiters = inquiry.waiters_of(claim);
  waiters.metrics.add(Metric::kWaitProgress, claim.time);
  waiters.sites.add(sites.heaviest(), waiters.sites.of(waiters.sites.heaviest()));
  inquiry.conclude(std::move(diagnosis), claim, waiters);
}

}  // namespace waitline
