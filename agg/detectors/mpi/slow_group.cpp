#include "agg/detectors/mpi/slow_group.hpp"

#include "agg/detectors/causes/explain.hpp"

namespace waitline {
namespace {

/// Time by innermost function, or by origin.
using Shape = Weights<SiteId>;

Shape excess_of(const Shape& own, const Shape& usual) {
  Shape excess;
  own.for_each([&](SiteId key, double time) { excess.add(key, time - usual.of(key)); });
  return excess;
}

/// The part that two shapes have in common, once each is divided by its sum.
double overlap(const Shape& one, double one_sum, const Shape& other, double other_sum) {
  double common = 0;
  one.for_each(
      [&](SiteId key, double time) { common += std::min(time / one_sum, other.of(key) / std::max(other_sum, 1.0)); });
  return common;
}

/// A rank that is slow in one function shares that function, and some noise, with a rank that has more of everything.
bool is_narrower(const Shape& one, const Shape& other) {
  const double share = one.largest_share();
  return share > kMostly && other.of(one.heaviest()) < kShareOfOthersFunction * share * other.sum();
}

class Search {
 public:
  Search(WorldRank leader, const Claim& core, Interval earliest, const Inquiry& inquiry)
      : evidence_(inquiry.evidence), leader_(leader), work_(evidence_.ranks) {
    const Claim alike = inquiry.select([&](const Loss& loss) {
      return inquiry.is_steady(loss) && loss.interval >= earliest &&
             core.origins.of(loss.origin) > kLeadersOrigin * core.time;
    });
    // The leader may have been the last one only once.
    const Claim& span = core.time < kMostly * alike.time ? alike : core;
    from_ = std::max(sampled_from(span, inquiry.grid), earliest);
    to_ = span.last + inquiry.grid.stride();
    const auto counts = [&](const auto& row, SiteId origin) {
      return row.interval >= span.first && row.interval <= span.last && alike.origins.of(origin) > 0;
    };
    for (const RankTime& row : evidence_.work) work_[raw(row.rank)] += counts(row, row.path) ? row.time : 0;
    for (const WaitState& wait : evidence_.waits)
      waited_.add(wait.waiter, wait.is_mpi_wait() && counts(wait, wait.origin) ? wait.time : 0);
    for (const std::uint32_t index : alike.losses) {
      const Loss& loss = evidence_.losses[index];
      caused_.add(loss.culprit, counts(loss, loss.origin) ? loss.time : 0);
    }
    margin_ = kHardlyWaits * waited_.typical();
  }

  SlowGroup run(const std::vector<WorldRank>& others) {
    std::vector<WorldRank> candidates;
    for (std::uint32_t rank = 0; rank < evidence_.ranks; ++rank) {
      if (WorldRank{rank} != leader_ && waited_.of(WorldRank{rank}) < margin_) candidates.push_back(WorldRank{rank});
    }
    SlowGroup found{{leader_}};
    if (candidates.empty()) return found;
    const std::vector<RankSpan> witnesses = spans_of(without(others, candidates), from_, to_, kWitnessRanks);
    const Shape usual = sampled(witnesses);
    const Shape excess = excess_of(sampled(only(leader_)), usual);
    if (excess.sum() >= nanoseconds(kLeastExcessWithShape) && candidates.size() <= kMostRanksComparedBySamples) {
      add_by_samples(candidates, usual, excess, found);
    } else {
      add_by_work(candidates, witnesses, found);
    }
    std::ranges::sort(found.ranks);
    return found;
  }

 private:
  [[nodiscard]] std::array<RankSpan, 1> only(WorldRank rank) const { return {RankSpan{rank, from_, to_}}; }

  [[nodiscard]] bool is_late_alike(WorldRank rank) const {
    const double work = work_[raw(rank)];
    return (work > 0 && work > work_[raw(leader_)] - margin_) || caused_.of(rank) > kAlsoLate * caused_.of(leader_);
  }

  SiteId function_of(SiteId place) {
    SiteId& function = functions_[raw(place)];
    if (function == kNoSite) function = SiteId{combine(0, evidence_.sites.place_of(place).function)};
    return function;
  }

  Shape sampled(std::span<const RankSpan> spans) {
    Shape shape;
    evidence_.profiles.for_each_sample(
        spans, [&](const Sample& sample, double time) { shape.add(function_of(sample.place), time); });
    return shape;
  }

  void add_by_samples(const std::vector<WorldRank>& candidates, const Shape& usual, const Shape& excess,
                      SlowGroup& found) {
    const double sum = excess.sum();
    Weights<SiteId> origins;
    for (const WorldRank rank : candidates) {
      const Shape own = excess_of(sampled(only(rank)), usual);
      if (is_narrower(excess, own) || is_narrower(own, excess)) continue;
      const double in_shape = overlap(excess, sum, own, own.sum());
      // It may get to the same code from other calls, where its work has another origin.
      const bool has_as_much = in_shape > kClearlyAlike && overlap(excess, sum, own, sum) > kAsMuchExcess;
      if (!has_as_much && !(in_shape > kAlikeInSamples && is_late_alike(rank))) continue;
      found.ranks.push_back(rank);
      evidence_.profiles.for_each_sample(only(rank), [&](const Sample& sample, double time) {
        origins.add(sample.origin, time * excess.of(function_of(sample.place)));
      });
    }
    found.origins = origins.above(kOriginOfSameCode);
  }

  void add_by_work(std::vector<WorldRank> candidates, const std::vector<RankSpan>& witnesses, SlowGroup& found) const {
    std::erase_if(candidates, [&](WorldRank rank) { return !is_late_alike(rank); });
    if (candidates.empty()) return;
    std::vector<Shape> shapes(evidence_.ranks);
    for (const RankTime& row : evidence_.work)
      shapes[raw(row.rank)].add(row.path, row.interval >= from_ && row.interval <= to_ ? row.time : 0);
    Shape usual;
    for (const RankSpan& witness : witnesses)
      shapes[raw(witness.rank)].for_each([&](SiteId origin, double time) { usual.add(origin, witness.weight * time); });
    const Shape excess = excess_of(shapes[raw(leader_)], usual);
    for (const WorldRank rank : candidates) {
      const Shape own = excess_of(shapes[raw(rank)], usual);
      if (excess.empty() || overlap(excess, excess.sum(), own, own.sum()) > kClearlyAlike) found.ranks.push_back(rank);
    }
  }

  const Evidence& evidence_;
  WorldRank leader_;
  Interval from_ = 0;
  Interval to_ = 0;
  std::vector<double> work_;  // these three are in the leader's origins
  Weights<WorldRank> waited_;
  Weights<WorldRank> caused_;
  double margin_ = 0;
  FlatMap<SiteId> functions_;  // by place, a hash of the name
};

}  // namespace

SlowGroup find_slow_group(WorldRank leader, const Claim& core, const std::vector<WorldRank>& others, Interval earliest,
                          const Inquiry& inquiry) {
  return Search(leader, core, earliest, inquiry).run(others);
}

}  // namespace waitline
