// What the detectors share: the losses that none has taken yet, and who waits because of which. Times are nanoseconds.
#pragma once

#include "agg/detectors/diagnosis.hpp"
#include "agg/detectors/thresholds.hpp"

namespace waitline {

/// Some of the losses, which a detector means to explain, and their sums.
struct Claim {
  void add(const Loss& loss);
  /// Its part of the losses that such a wait goes back to.
  [[nodiscard]] double behind(const WaitState& wait) const {
    return wait.is_mpi_wait() ? origins.of(wait.origin) : kinds.of(wait.kind);
  }

  std::vector<std::uint32_t> losses;
  double time = 0;
  Weights<WorldRank> culprits;
  Weights<SiteId> origins;  // of the waits in MPI
  Weights<LossKind> kinds;  // of the other losses
  Weights<SiteId> paths;
  Interval began = std::numeric_limits<Interval>::max();  // the earliest of its waits
  Interval first = 0;
  Interval last = 0;
};

/// Who waits where because of a claim.
struct Waiters {
  Weights<WorldRank> ranks;
  Weights<SiteId> sites;
  Weights<SiteId> point_to_point_sites;
  Weights<Metric> metrics;
  double clock_error = 0;  // by which all these waits together may be too long
};

class Inquiry {
 public:
  explicit Inquiry(const Evidence& known);

  /// Claims those of the free losses that fit.
  template <class Fits>
  [[nodiscard]] Claim select(Fits fits) const {
    Claim claim;
    for (std::uint32_t index = 0; index < states_.size(); ++index) {
      if (states_[index].is_taken || !fits(evidence.losses[index])) continue;
      if (claim.losses.empty()) claim.first = evidence.losses[index].interval;
      claim.losses.push_back(index);
      claim.add(evidence.losses[index]);
    }
    return claim;
  }
  [[nodiscard]] Claim select(LossKind kind) const {
    return select([=](const Loss& loss) { return loss.kind == kind; });
  }

  /// Whether its culprit is late in that origin throughout, and so hardly ever waits for others who are.
  [[nodiscard]] bool is_steady(const Loss& loss) const { return state_of(loss).is_steady; }
  /// Whether a detector has left it to the one for ranks without a CPU.
  [[nodiscard]] bool is_crowded(const Loss& loss) const { return state_of(loss).is_crowded; }
  void mark_crowded(const Claim& claim);

  [[nodiscard]] Waiters waiters_of(const Claim& claim) const;
  /// Takes the claim's losses, and adds who waits where to the diagnosis. Without waiters, it does neither.
  void conclude(Diagnosis diagnosis, const Claim& claim, const Waiters& waiters);

  /// Gives a diagnosis more losses.
  void extend(Diagnosis& diagnosis, const Claim& claim);

  const Evidence& evidence;
  const Grid grid;
  std::vector<Diagnosis> diagnoses;

 private:
  struct State {
    bool is_taken = false;
    bool is_steady = false;
    bool is_crowded = false;
  };

  [[nodiscard]] const State& state_of(const Loss& loss) const { return states_[&loss - evidence.losses.data()]; }

  std::vector<State> states_;
};

/// The smallest share that any rank has of a claim's time. If every rank is rid of its own, the run gains only that.
double share_of_least(const Claim& claim, std::uint32_t ranks);

/// The ranks that are in the first list and not in the second. Both are sorted.
std::vector<WorldRank> without(const std::vector<WorldRank>& ranks, const std::vector<WorldRank>& others);

}  // namespace waitline
