// Each detector takes the losses that it can explain, and leaves the rest to those after it.
#pragma once

#include "agg/findings/inquiry.hpp"

namespace waitline {

void detect_tiny_messages(Inquiry& inquiry);
void detect_serialised(Inquiry& inquiry);
void detect_varying_rank(Inquiry& inquiry);
void detect_slow_ranks(Inquiry& inquiry);
void detect_threads(Inquiry& inquiry);
void detect_pools(Inquiry& inquiry);
void detect_late_peers(Inquiry& inquiry);
void detect_all_in_io(Inquiry& inquiry);
void detect_off_cpu(Inquiry& inquiry);
void detect_no_single_cause(Inquiry& inquiry);

/// These two give a diagnosis another reason, where that fits better.
void detect_idle_ranks(Diagnosis& diagnosis, const Claim& claim, const Suffering& suffering, const Evidence& evidence);
void detect_wrong_order(Diagnosis& diagnosis, const Evidence& evidence);

}  // namespace waitline
