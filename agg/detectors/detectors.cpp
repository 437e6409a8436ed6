#include "agg/detectors/detectors.hpp"

#include "agg/detectors/equal_causes.hpp"

namespace waitline {

std::vector<Diagnosis> diagnose(const Evidence& evidence) {
  double all = 0;
  for (const Loss& loss : evidence.losses) all += loss.time;
  if (all < evidence.least_loss) return {};

  Inquiry inquiry(evidence);
  for (const auto detect : {detect_tiny_messages, detect_no_progress, detect_serialised, detect_slope,
                            detect_varying_rank, detect_slow_ranks, detect_threads, detect_holdups, detect_late_peers,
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

std::vector<Finding> diagnose(const CourseEvidence& evidence, JobTime job_start) {
  std::vector<Finding> findings;
  for (const auto detect :
       {detect_slowing_down, detect_past_time_limit, detect_growing_memory, detect_unused_gpus, detect_death}) {
    if (std::optional<Finding> finding = detect(evidence)) findings.push_back(std::move(*finding));
  }
  for (Finding& finding : findings) {
    for (Spell& spell : finding.spells)
      spell = {std::max(spell.from - job_start.time_since_epoch(), 0ns),
               std::max(spell.to - job_start.time_since_epoch(), 0ns)};
  }
  return findings;
}

}  // namespace waitline
