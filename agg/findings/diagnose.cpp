#include "agg/findings/diagnose.hpp"

#include "agg/findings/detectors/detectors.hpp"

namespace waitline {

std::vector<Diagnosis> diagnose(const Evidence& evidence) {
  double all = 0;
  for (const Loss& loss : evidence.losses) all += loss.time;
  if (all < evidence.threshold) return {};

  Inquiry inquiry(evidence);
  for (const auto detect :
       {detect_tiny_messages, detect_serialised, detect_varying_rank, detect_slow_ranks, detect_threads, detect_pools,
        detect_late_peers, detect_all_in_io, detect_off_cpu, detect_no_single_cause})
    detect(inquiry);
  for (Diagnosis& diagnosis : inquiry.diagnoses) detect_wrong_order(diagnosis, evidence);
  std::ranges::stable_sort(inquiry.diagnoses, std::greater{}, &Diagnosis::time);
  return std::move(inquiry.diagnoses);
}

}  // namespace waitline
