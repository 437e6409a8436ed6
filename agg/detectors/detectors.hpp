// All detectors. detectors.cpp has the order in which they run.
#pragma once

#include "agg/detectors/inquiry.hpp"

namespace waitline {

// Of lost time. Each takes the losses that it can explain, and leaves the rest to those after it.
void detect_tiny_messages(Inquiry& inquiry);
void detect_no_progress(Inquiry& inquiry);
void detect_slope(Inquiry& inquiry);
void detect_serialised(Inquiry& inquiry);
void detect_varying_rank(Inquiry& inquiry);
void detect_slow_ranks(Inquiry& inquiry);
void detect_threads(Inquiry& inquiry);
void detect_holdups(Inquiry& inquiry);
void detect_late_peers(Inquiry& inquiry);
void detect_all_in_io(Inquiry& inquiry);
void detect_off_cpu(Inquiry& inquiry);
void detect_no_single_cause(Inquiry& inquiry);

// These two give a diagnosis another reason, where that fits better.
void detect_idle_ranks(Diagnosis& diagnosis, const Claim& claim, const Waiters& waiters, const Evidence& evidence);
void detect_wrong_order(Diagnosis& diagnosis, const Evidence& evidence);

// Of hangs. The first that finds one decides.
std::optional<Finding> detect_deadlock(const HangEvidence& evidence);
std::optional<Finding> detect_stall(const HangEvidence& evidence);
std::optional<Finding> detect_sampled_stall(const HangEvidence& evidence);

// Of gauges. Each may add a finding.
std::optional<Finding> detect_low_memory(const GaugeEvidence& evidence);
std::optional<Finding> detect_unused_cores(const GaugeEvidence& evidence);
std::optional<Finding> detect_abrupt_end(const GaugeEvidence& evidence);

// Of the course. Each may add a finding. Their spells count from the clock's own start.
std::optional<Finding> detect_slowing_down(const CourseEvidence& evidence);
std::optional<Finding> detect_past_time_limit(const CourseEvidence& evidence);
std::optional<Finding> detect_growing_memory(const CourseEvidence& evidence);
std::optional<Finding> detect_unused_gpus(const CourseEvidence& evidence);
std::optional<Finding> detect_death(const CourseEvidence& evidence);

}  // namespace waitline
