// The ranks' work in some code covers a whole range, with no group that is slow and none that is not. Each rank then
// waits for a busier one, and is waited for by another, which would look like several causes.
#include <cmath>
#include <functional>
#include <numeric>

#include "agg/detectors/causes/explain.hpp"
#include "agg/detectors/detectors.hpp"

namespace waitline {
namespace {

struct RankWork {
  WorldRank rank{};
  double earlier = 0;  // in the two halves of the evidence
  double later = 0;

  [[nodiscard]] double all() const { return earlier + later; }
};

/// Of the ranks that have any, the least first.
std::vector<RankWork> work_in(const Claim& claim, const Evidence& evidence) {
  std::vector<RankWork> work(evidence.ranks);
  const Interval middle = std::midpoint(claim.first, claim.last);
  for (const RankTime& row : evidence.work) {
    if (row.interval < claim.first || row.interval > claim.last || claim.origins.of(row.path) == 0) continue;
    RankWork& own = work[raw(row.rank)];
    own.rank = row.rank;
    (row.interval <= middle ? own.earlier : own.later) += row.time;
  }
  std::erase_if(work, [](const RankWork& one) { return one.all() == 0; });
  std::ranges::sort(work, {}, &RankWork::all);
  return work;
}

double correlation_of_halves(std::span<const RankWork> work) {
  RankWork mean;
  for (const RankWork& one : work) {
    mean.earlier += one.earlier / static_cast<double>(work.size());
    mean.later += one.later / static_cast<double>(work.size());
  }
  double products = 0;
  RankWork squares;
  for (const RankWork& one : work) {
    products += (one.earlier - mean.earlier) * (one.later - mean.later);
    squares.earlier += std::pow(one.earlier - mean.earlier, 2);
    squares.later += std::pow(one.later - mean.later, 2);
  }
  return products / std::max(std::sqrt(squares.earlier * squares.later), 1.0);
}

/// The sorted ranks whose work lies between these two shares of the range.
std::vector<WorldRank> ranks_between(std::span<const RankWork> work, double from, double to) {
  std::vector<WorldRank> ranks;
  for (const RankWork& one : work) {
    const double place = (one.all() - work.front().all()) / (work.back().all() - work.front().all());
    if (place >= from && place <= to) ranks.push_back(one.rank);
  }
  std::ranges::sort(ranks);
  return ranks;
}

/// Two causes in two stretches also add up to a slope. Then the middle ranks' extra lies where the top ones have none.
bool has_cause_of_its_own(const std::vector<WorldRank>& middle, const std::vector<WorldRank>& top,
                          const std::vector<WorldRank>& foot, const Claim& claim, const Evidence& evidence) {
  const auto mean_work = [&](const std::vector<WorldRank>& ranks) {
    Weights<SiteId> by_origin;
    for (const RankTime& row : evidence.work) {
      if (row.interval >= claim.first && row.interval <= claim.last && claim.origins.of(row.path) > 0 &&
          std::ranges::binary_search(ranks, row.rank))
        by_origin.add(row.path, row.time / static_cast<double>(ranks.size()));
    }
    return by_origin;
  };
  const Weights<SiteId> of_middle = mean_work(middle);
  const Weights<SiteId> of_top = mean_work(top);
  const Weights<SiteId> of_foot = mean_work(foot);
  double beyond_both = 0;
  of_middle.for_each([&](SiteId origin, double time) {
    if (of_top.of(origin) > 0 && of_foot.of(origin) > 0)
      beyond_both += std::max(time - std::max(of_top.of(origin), of_foot.of(origin)), 0.0);
  });
  return beyond_both > kMostly * (of_middle.sum() - of_foot.sum());
}

}  // namespace

void detect_slope(Inquiry& inquiry) {
  const Evidence& evidence = inquiry.evidence;
  const Claim all = inquiry.select([](const Loss& loss) { return loss.blames_a_rank_in_mpi(); });
  if (all.time < evidence.least_loss) return;
  const std::vector<SiteId> origins = all.origins.main();
  const Claim claim = inquiry.select([&](const Loss& loss) {
    return loss.blames_a_rank_in_mpi() && std::ranges::binary_search(origins, loss.origin) &&
           !is_mpi_call(loss.origin, evidence.sites);
  });
  if (claim.time < evidence.least_loss || claim.last - claim.first < kIntervalsThatTell * inquiry.grid.stride()) return;
  const std::vector<RankWork> work = work_in(claim, evidence);
  if (work.size() < 3) return;
  const double range = work.back().all() - work.front().all();
  const double middle_half = work[work.size() * 3 / 4].all() - work[work.size() / 4].all();
  const std::vector<WorldRank> middle = ranks_between(work, kBetweenEnds, 1 - kBetweenEnds);
  if (range * evidence.ranks < kSharedCause * evidence.least_loss || middle_half < kSpreadOfSlope * range ||
      4 * middle.size() < work.size() || correlation_of_halves(work) < kLastingOrder)
    return;

  const auto spans = [&](const std::vector<WorldRank>& ranks) {
    return spans_of(ranks, sampled_from(claim, inquiry.grid), claim.last);
  };
  const std::vector<WorldRank> top = ranks_between(work, kTopOfSlope, 1);
  const std::vector<WorldRank> highest = ranks_between(work, 1 - kBetweenEnds / 2, 1);
  const std::vector<WorldRank> lowest = ranks_between(work, 0, kBetweenEnds / 2);
  if (has_cause_of_its_own(middle, highest, lowest, claim, evidence)) return;
  const std::vector<RankSpan> foot = spans(lowest);
  Diagnosis diagnosis = explain(claim, {spans(highest), foot}, evidence);
  if (!is_longer_computing(diagnosis.reason) && diagnosis.reason != Reason::kBlocked) return;
  // The ranks in between may be slow in other code of the same stretch.
  const std::string& function = diagnosis.waits.cause.place.function;
  const auto excess_of = [&](const std::vector<WorldRank>& ranks) {
    return time_in(function, spans(ranks), evidence) - time_in(function, foot, evidence);
  };
  if (diagnosis.is_sampled && excess_of(middle) < kBetweenEnds * excess_of(highest)) return;
  const CausePart of_middle = explain(claim, {spans(middle), foot}, evidence).waits.cause.parts.front();
  if (diagnosis.is_sampled && of_middle.share > kMostly &&
      diagnosis.waits.cause.parts.front().share < kShareOfOthersFunction * of_middle.share)
    return;
  diagnosis.waits.causing = top;
  diagnosis.mend = {.way = Mend::kInSum, .culprits = ranks_between(work, kFootOfSlope, 1)};
  // Some ranks get to the same code from other calls, and a playback would leave them as they are.
  if (work.size() < evidence.ranks) {
    const double mean = std::transform_reduce(work.begin(), work.end(), 0.0, std::plus{}, std::mem_fn(&RankWork::all)) /
                        static_cast<double>(work.size());
    diagnosis.mend.way = Mend::kByShare;
    diagnosis.mend.saved_share = std::min((work.back().all() - mean) / claim.time, 1.0);
    diagnosis.mend.removed_factor = range / (work.back().all() - mean);
  }
  inquiry.conclude(std::move(diagnosis), claim, inquiry.waiters_of(claim));
}

}  // namespace waitline
