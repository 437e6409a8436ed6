// Ranks work one after another: each is waited for in code that its waiter has yet to begin, and waits in its turn.
#include "agg/findings/detectors/detectors.hpp"
#include "agg/findings/explain.hpp"

namespace waitline {

namespace {

/// What ranks do before they wait for their turn, they do side by side.
Claim after_waits(const Claim& claim, const Suffering& suffering) {
  Claim part{.time = claim.time};
  suffering.turns.for_each([&](SiteId site, double) { part.origins.add(after(site), claim.origins.of(after(site))); });
  if (part.origins.sum() < 0.2 * claim.time)
    claim.origins.for_each([&](SiteId origin, double time) { part.origins.add(origin, time); });
  claim.paths.for_each([&](SiteId path, double time) { part.paths.add(path, time); });
  return part;
}

}  // namespace

void detect_serialised(Inquiry& inquiry) {
  const Evidence& evidence = inquiry.evidence;
  const auto key = [](const Loss& loss) { return raw(loss.origin) + raw(loss.culprit); };
  double in_turn = 0;
  FlatMap<double> lead;  // of the time in turn over the rest
  for (const Loss& loss : evidence.losses) {
    in_turn += loss.in_turn;
    lead[key(loss)] += 2 * loss.in_turn - loss.time;
  }
  if (in_turn < evidence.threshold) return;

  Weights<WorldRank> waited;
  for (const Effect& effect : evidence.effects) waited.add(effect.waiter, !is_own_loss(effect.path) ? effect.time : 0);
  // A rank with more of that work than the others is slow, whoever waits in between.
  FlatMap<double> work;
  Weights<SiteId> all_work;
  Weights<SiteId> workers;
  Weights<WorldRank> by_rank;
  for (const Stay& stay : evidence.work) {
    workers.add(stay.path, work.find(raw(stay.path) + raw(stay.rank)) == nullptr ? 1 : 0);
    work[raw(stay.path) + raw(stay.rank)] += stay.time;
    all_work.add(stay.path, stay.time);
    by_rank.add(stay.rank, stay.time);
  }
  const double mean_work = by_rank.sum() / evidence.ranks;
  const auto has_more = [&](const Loss& loss) {
    const double own = work[key(loss)];
    const double others = workers.of(loss.origin) - 1;
    const double usual = (all_work.of(loss.origin) - own) / std::max(others, 1.0);
    // The first in line gets to it from another call than the rest, and has no more in all.
    return others > 0 && own > 1.2 * usual && by_rank.of(loss.culprit) - mean_work > 0.25 * (own - usual);
  };
  const double least_waited = 0.5 * waited.typical();
  const Claim claim = inquiry.select([&](const Loss& loss) {
    return lead[key(loss)] > 0 && waited.of(loss.culprit) >= least_waited && !has_more(loss) &&
           !is_mpi_call(loss.origin, evidence.sites);
  });
  if (claim.time < kSharedCause * evidence.threshold || claim.culprits.largest_share() > 0.6) return;
  const Suffering suffering = inquiry.suffering_from(claim);
  if (claim.time - suffering.doubt < kSharedCause * evidence.threshold) return;

  const std::vector<WorldRank> ranks = claim.culprits.above(0.001);
  Diagnosis diagnosis =
      explain(after_waits(claim, suffering), {pick(ranks, sampled_from(claim, inquiry.grid), claim.last)}, evidence);
  diagnosis.reason = Reason::kSerialised;
  diagnosis.waits.causing = ranks;
  // If all worked at once, the run would be shorter by the waiting of the rank that waits least.
  double least = claim.time;
  for (const WorldRank rank : ranks) least = std::min(least, suffering.ranks.of(rank));
  diagnosis.mend = {.way = Mend::kByShare, .saved_share = least / std::max(suffering.ranks.sum(), 1.0)};
  inquiry.conclude(std::move(diagnosis), claim, suffering);
}

}  // namespace waitline
