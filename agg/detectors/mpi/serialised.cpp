// Ranks work one after another: each is waited for in code that its waiter has yet to begin, and waits in its turn.
#include "agg/detectors/causes/explain.hpp"
#include "agg/detectors/detectors.hpp"

namespace waitline {
namespace {

std::uint64_t key_of(SiteId origin, WorldRank rank) { return raw(origin) + raw(rank); }

/// Tells whether a rank has more work than the others in an origin. Then it is slow, whoever waits in between.
class WorkShares {
 public:
  explicit WorkShares(const Evidence& evidence) {
    for (const RankTime& row : evidence.work) {
      workers_.add(row.path, own_.find(key_of(row.path, row.rank)) == nullptr ? 1 : 0);
      own_[key_of(row.path, row.rank)] += row.time;
      by_origin_.add(row.path, row.time);
      by_rank_.add(row.rank, row.time);
    }
    mean_ = by_rank_.sum() / evidence.ranks;
  }

  [[nodiscard]] bool has_more(WorldRank rank, SiteId origin) const {
    const double* own = own_.find(key_of(origin, rank));
    const double others = workers_.of(origin) - 1;
    if (own == nullptr || others <= 0) return false;
    const double usual = (by_origin_.of(origin) - *own) / others;
    return *own > kMoreThanUsual * usual && by_rank_.of(rank) - mean_ > kExtraShowsInAll * (*own - usual);
  }

 private:
  FlatMap<double> own_;
  Weights<SiteId> by_origin_;
  Weights<SiteId> workers_;
  Weights<WorldRank> by_rank_;
  double mean_ = 0;
};

/// Keeps the work that follows a wait. What ranks do before they wait for their turn, they do side by side.
Claim work_after_waits(const Claim& claim, const Waiters& waiters) {
  Claim part{.time = claim.time};
  waiters.point_to_point_sites.for_each(
      [&](SiteId site, double) { part.origins.add(after(site), claim.origins.of(after(site))); });
  if (part.origins.sum() < kWorkAfterWaits * claim.time)
    claim.origins.for_each([&](SiteId origin, double time) { part.origins.add(origin, time); });
  claim.paths.for_each([&](SiteId path, double time) { part.paths.add(path, time); });
  return part;
}

}  // namespace

void detect_serialised(Inquiry& inquiry) {
  const Evidence& evidence = inquiry.evidence;
  double serialised = 0;
  FlatMap<double> surplus;  // by which a culprit's serialised time in an origin exceeds the rest of its blame there
  for (const Loss& loss : evidence.losses) {
    serialised += loss.serialised;
    surplus[key_of(loss.origin, loss.culprit)] += 2 * loss.serialised - loss.time;
  }
  if (serialised < evidence.least_loss) return;

  Weights<WorldRank> waited;
  for (const WaitState& wait : evidence.waits) waited.add(wait.waiter, wait.is_mpi_wait() ? wait.time : 0);
  const double least_waited = kHardlyWaits * waited.typical();
  const WorkShares work(evidence);
  const Claim claim = inquiry.select([&](const Loss& loss) {
    return loss.is_mpi_wait() && surplus[key_of(loss.origin, loss.culprit)] > 0 &&
           waited.of(loss.culprit) >= least_waited && !work.has_more(loss.culprit, loss.origin) &&
           !is_mpi_call(loss.origin, evidence.sites);
  });
  if (claim.time < kSharedCause * evidence.least_loss || claim.culprits.largest_share() > kOneRankDominates) return;
  const Waiters waiters = inquiry.waiters_of(claim);
  if (claim.time - waiters.clock_error < kSharedCause * evidence.least_loss) return;

  const std::vector<WorldRank> ranks = claim.culprits.involved();
  Diagnosis diagnosis = explain(work_after_waits(claim, waiters),
                                {spans_of(ranks, sampled_from(claim, inquiry.grid), claim.last)}, evidence);
  diagnosis.reason = Reason::kSerialised;
  diagnosis.waits.causing = ranks;
  // If all worked at once, the run would be shorter by the waiting of the rank that waits least.
  double least = claim.time;
  for (const WorldRank rank : ranks) least = std::min(least, waiters.ranks.of(rank));
  diagnosis.mend = {.way = Mend::kByShare, .saved_share = least / std::max(waiters.ranks.sum(), 1.0)};
  inquiry.conclude(std::move(diagnosis), claim, waiters);
}

}  // namespace waitline
