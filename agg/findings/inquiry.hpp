// What the detectors share: the losses that none has taken yet, and who suffers from which. Times are nanoseconds.
#pragma once

#include "agg/findings/diagnose.hpp"

namespace waitline {

/// Some of the losses.
struct Claim {
  std::vector<std::uint32_t> losses;
  double time = 0;
  Weights<WorldRank> culprits;
  Weights<SiteId> origins;
  Weights<SiteId> paths;
  Interval began = std::numeric_limits<Interval>::max();  // the earliest of its waits
  Interval first = 0;
  Interval last = 0;
};

/// The waits that a claim explains.
struct Suffering {
  Weights<WorldRank> ranks;
  Weights<SiteId> sites;
  Weights<SiteId> turns;  // those of them that wait for one other rank

  Weights<Metric> metrics;
  double doubt = 0;  // what the clocks' error could add up to
};

/// Causes that all ranks share in need this many times the threshold, since every job has some noise.
inline constexpr double kSharedCause = 2;

class Inquiry {
 public:
  explicit Inquiry(const Evidence& known);

  /// Of the losses that are free.
  template <class Fits>
  [[nodiscard]] Claim select(Fits fits) const {
    Claim claim;
    for (std::uint32_t index = 0; index < states_.size(); ++index) {
      if (!states_[index].is_taken && fits(evidence.losses[index])) add(claim, index);
    }
    return claim;
  }

  /// Whether its culprit is late in that origin throughout, and so hardly ever waits for others who are.
  [[nodiscard]] bool is_steady(const Loss& loss) const { return state_of(loss).is_steady; }
  /// Whether a detector has left it to the one for ranks without a CPU.
  [[nodiscard]] bool is_crowded(const Loss& loss) const { return state_of(loss).is_crowded; }
  void mark_crowded(const Claim& claim);

  [[nodiscard]] Suffering suffering_from(const Claim& claim) const;
  /// Takes the claim's losses, and adds who waits where to the diagnosis. Without waiters, it does neither.
  void conclude(Diagnosis diagnosis, const Claim& claim, const Suffering& suffering);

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
  void add(Claim& claim, std::uint32_t index) const;

  std::vector<State> states_;
};

/// Of a claim's time, the part of the rank that has least. A run gains only that if each rank is rid of its own.
double share_of_least(const Claim& claim, std::uint32_t ranks);

/// The ranks that are in the first list and not in the second. Both are sorted.
std::vector<WorldRank> without(const std::vector<WorldRank>& ranks, const std::vector<WorldRank>& others);

}  // namespace waitline
