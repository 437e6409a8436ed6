#include "agg/detectors/equal_causes.hpp"

#include "agg/detectors/thresholds.hpp"

namespace waitline {

bool blame_one_function(Reason reason, const Cause& cause, Reason other_reason, const Cause& other) {
  // Ranks with more of everything only happen to lead with the function.
  const auto is_spread = [](Reason why, const Cause& code) {
    return why == Reason::kMoreWork && (code.parts.empty() || code.parts.front().share < kMostly);
  };
  const bool are_kin = (is_longer_computing(reason) && is_longer_computing(other_reason)) ||
                       (reason == Reason::kBlocked && other_reason == reason);
  return are_kin && cause.place.function == other.place.function && !is_spread(reason, cause) &&
         !is_spread(other_reason, other);
}

void join_equal_causes(std::vector<Diagnosis>& diagnoses) {
  const auto unite = [](auto& all, const auto& more) {
    std::ranges::set_union(more, std::exchange(all, {}), std::back_inserter(all));
  };
  for (std::size_t index = 0; index < diagnoses.size(); ++index) {
    for (std::size_t other = diagnoses.size(); --other > index;) {
      Diagnosis& kept = diagnoses[index];
      if (!kept.is_sampled || !diagnoses[other].is_sampled ||
          !blame_one_function(kept.reason, kept.waits.cause, diagnoses[other].reason, diagnoses[other].waits.cause))
        continue;
      kept.time += diagnoses[other].time;
      unite(kept.losses, diagnoses[other].losses);
      unite(kept.mend.origins, diagnoses[other].mend.origins);
      if (kept.reason == diagnoses[other].reason) {
        unite(kept.waits.causing, diagnoses[other].waits.causing);
        unite(kept.mend.culprits, diagnoses[other].mend.culprits);
      }
      diagnoses.erase(diagnoses.begin() + static_cast<std::ptrdiff_t>(other));
    }
  }
}

}  // namespace waitline
