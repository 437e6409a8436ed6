// Some ranks are slow throughout. It groups by culprit first, so ranks with more of everything are one cause.

#include "agg/detectors/causes/explain.hpp"
#include "agg/detectors/detectors.hpp"
#include "agg/detectors/mpi/slow_group.hpp"
#include "agg/detectors/mpi/turning_point.hpp"

namespace waitline {
namespace {

enum class State : std::uint8_t { kRunning, kBlocked, kInMpi };

/// The culprit that has caused most, and those that are slow like it.
class Suspects {
 public:
  Suspects(Inquiry& inquiry, const Claim& leaders_claim)
      : inquiry_(inquiry),
        evidence_(inquiry.evidence),
        leader_(leaders_claim.culprits.heaviest()),
        core_(keep_to_one_state(without_early_noise(leaders_claim))) {
    others_ = without(inquiry_.waiters_of(core_).ranks.main(), {leader_});
    from_ = sampled_from(core_, inquiry_.grid);
    to_ = core_.last + inquiry_.grid.stride();
    if (const auto turn = find_turning_point(core_, leader_, others_, inquiry_)) {
      core_ = inquiry_.select([&](const Loss& loss) { return is_in_core(loss) && loss.interval >= *turn; });
      from_ = *turn;
      is_latest_part_ = true;
    }
  }

  /// Returns what it has looked at, whether that was enough for a diagnosis or not.
  Claim examine() {
    SlowGroup group = find_slow_group(leader_, core_, others_,
                                      is_latest_part_ ? from_ : std::numeric_limits<Interval>::min(), inquiry_);
    const std::vector<WorldRank>& members = group.ranks;
    Claim claim = inquiry_.select([&](const Loss& loss) {
      const bool in_time = loss.interval >= from_ || (loss.culprit != leader_ && !is_latest_part_);
      return inquiry_.is_steady(loss) && in_time && std::ranges::binary_search(members, loss.culprit) &&
             (core_.origins.of(loss.origin) > 0 || (loss.culprit != leader_ && other_origins_.of(loss.origin) == 0));
    });
    if (claim.time < evidence_.least_loss) return claim;
    const Waiters waiters = inquiry_.waiters_of(claim);
    double net = claim.time - waiters.clock_error;
    for (const WorldRank rank : members) net -= waiters.ranks.of(rank);
    if (net < evidence_.least_loss) return claim;

    const std::vector<WorldRank> others = without(waiters.ranks.notable(), members);
    Diagnosis diagnosis = explain(claim, {spans_of(members, from_, to_), spans_of(others, from_, to_)}, evidence_);
    if (diagnosis.reason == Reason::kOffCpu) {
      inquiry_.mark_crowded(claim);
      return claim;
    }
    diagnosis.waits.causing = members;
    diagnosis.mend = {.way = Mend::kInSum, .culprits = members, .origins = std::move(group.origins)};
    detect_idle_ranks(diagnosis, claim, waiters, evidence_);
    inquiry_.conclude(std::move(diagnosis), claim, waiters);
    return claim;
  }

 private:
  [[nodiscard]] bool is_in_core(const Loss& loss) const {
    return loss.culprit == leader_ && inquiry_.is_steady(loss) && core_.origins.of(loss.origin) > 0;
  }

  /// Samples from before the cause would water down the contrast, most of all if other ranks were slow then.
  [[nodiscard]] Claim without_early_noise(const Claim& claim) const {
    Interval first = claim.first;
    double passed = 0;
    for (auto index = claim.losses.begin(); index != claim.losses.end() && passed <= kNoiseBeforeCause * claim.time;
         ++index) {
      first = evidence_.losses[*index].interval;
      passed += evidence_.losses[*index].time;
    }
    return inquiry_.select([&](const Loss& loss) {
      return loss.interval >= first && std::ranges::binary_search(claim.losses, &loss - evidence_.losses.data());
    });
  }

  /// Computing more and sleeping in output have different remedies. They are two causes if each is worth a finding.
  Claim keep_to_one_state(const Claim& claim) {
    FlatMap<double> asleep;  // by origin, the time asleep minus the time awake
    const std::array leader{RankSpan{leader_, sampled_from(claim, inquiry_.grid), claim.last + inquiry_.grid.stride()}};
    evidence_.profiles.for_each_sample(leader, [&](const Sample& sample, double time) {
      asleep[raw(sample.origin)] += sample.blocked ? time : -time;
    });
    const auto state_of = [&](SiteId origin) {
      return is_mpi_call(origin, evidence_.sites) ? State::kInMpi
             : asleep[raw(origin)] > 0            ? State::kBlocked
                                                  : State::kRunning;
    };
    Weights<State> states;
    claim.origins.for_each([&](SiteId origin, double time) {
      if (state_of(origin) == State::kInMpi || asleep[raw(origin)] != 0) states.add(state_of(origin), time);
    });
    claim.origins.for_each([&](SiteId origin, double time) {
      const State state = state_of(origin);
      if (state != states.heaviest() && states.of(state) >= evidence_.least_loss) other_origins_.add(origin, time);
    });
    return inquiry_.select([&](const Loss& loss) {
      return loss.culprit == leader_ && inquiry_.is_steady(loss) && claim.origins.of(loss.origin) > 0 &&
             loss.interval >= claim.first && loss.interval <= claim.last && other_origins_.of(loss.origin) == 0;
    });
  }

  Inquiry& inquiry_;
  const Evidence& evidence_;
  WorldRank leader_;
  Weights<SiteId> other_origins_;  // the leader's, in another state
  Claim core_;                     // the leader's own losses
  std::vector<WorldRank> others_;
  Interval from_ = 0;  // samples count from here to there
  Interval to_ = 0;
  bool is_latest_part_ = false;  // before it, the leader was slow in other code
};

}  // namespace

void detect_slow_ranks(Inquiry& inquiry) {
  std::vector<bool> examined(inquiry.evidence.losses.size());
  const auto is_left = [&](const Loss& loss) {
    return inquiry.is_steady(loss) && !examined[&loss - inquiry.evidence.losses.data()];
  };
  for (int round = 0; round < kMostSlowGroups; ++round) {
    const Claim left = inquiry.select(is_left);
    if (left.time < inquiry.evidence.least_loss) return;
    const WorldRank leader = left.culprits.heaviest();
    Suspects suspects(inquiry,
                      inquiry.select([&](const Loss& loss) { return loss.culprit == leader && is_left(loss); }));
    for (const std::uint32_t index : suspects.examine().losses) examined[index] = true;
  }
}

}  // namespace waitline
