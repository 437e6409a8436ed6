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
  const std::vector<RankSpan> foot = spans(ranks_between(work, 0, kBetweenEnds / 2));
  Diagnosis diagnosis = explain(claim, {spans(ranks_between(work, 1 - kBetweenEnds / 2, 1)), foot}, evidence);
  if (!is_longer_computing(diagnosis.reason) && diagnosis.reason != Reason::kBlocked) return;
  // The ranks in between may be slow for a cause of their own.
  const std::string& function = diagnosis.waits.cause.place.function;
  const auto excess_of = [&](const std::vector<WorldRank>& ranks) {
    return time_in(function, spans(ranks), evidence) - time_in(function, foot, evidence);
  };
  if (diagnosis.is_sampled &&
      excess_of(middle) < kBetweenEnds * excess_of(ranks_between(work, 1 - kBetweenEnds / 2, 1)))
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
