#include "agg/detectors/detectors.hpp"

namespace waitline {
namespace {

bool are_one_cause(const Diagnosis& one, const Diagnosis& other) {
  return one.is_sampled && other.is_sampled &&
         blame_one_function(one.reason, one.waits.cause, other.reason, other.waits.cause);
}

/// Takes them with the costliest first, which keeps its description.
void join_equal_causes(std::vector<Diagnosis>& diagnoses) {
  const auto unite = [](auto& all, const auto& more) {
    std::ranges::set_union(more, std::exchange(all, {}), std::back_inserter(all));
  };
  for (std::size_t index = 0; index < diagnoses.size(); ++index) {
    for (std::size_t other = diagnoses.size(); --other > index;) {
      Diagnosis& kept = diagnoses[index];
      if (!are_one_cause(kept, diagnoses[other])) continue;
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

}  // namespace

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

std::vector<Diagnosis> diagnose(const Evidence& evidence) {
  double all = 0;
  for (const Loss& loss : evidence.losses) all += loss.time;
  if (all < evidence.least_loss) return {};

  Inquiry inquiry(evidence);
  for (const auto detect : {detect_tiny_messages, detect_no_progress, detect_serialised, detect_slope,
                            detect_varying_rank, detect_slow_ranks, detect_threads, detect_pools, detect_late_peers,
                            detect_all_in_io, detect_off_cpu, detect_no_single_cause})
    detect(inquiry);
  for (Diagnosis& diagnosis : inquiry.diagnoses) detect_wrong_order(diagnosis, evidence);
  std::ranges::stable_sort(inquiry.diagnoses, std::greater{}, &Diagnosis::time);
  join_equal_causes(inquiry.diagnoses);
  return std::move(inquiry.diagnoses);
}

std::optional<Finding> diagnose(const HangEvidence& evidence) {
  if (!evidence.has_calls) return detect_sampled_stall(evidence);
  const std::optional<Finding> deadlock = detect_deadlock(evidence);
  return deadlock ? deadlock : detect_stall(evidence);
}

std::vector<Finding> diagnose(const GaugeEvidence& evidence) {
  // Once a process is gone, its last readings are no longer news.
  if (evidence.notebook != nullptr && evidence.notebook->report().state.fate != KernelFate::kAlive) {
    const std::optional<Finding> end = detect_abrupt_end(evidence);
    return end ? std::vector{*end} : std::vector<Finding>{};
  }
  std::vector<Finding> findings;
  for (const auto detect : {detect_low_memory, detect_unused_cores}) {
    if (std::optional<Finding> finding = detect(evidence)) findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace waitline
