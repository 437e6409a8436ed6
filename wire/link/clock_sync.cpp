#include "wire/link/clock_sync.hpp"

#include <algorithm>

namespace waitline {
namespace {

constexpr double kUnknownDrift = 50e-6;
constexpr double kLargestDrift = 500e-6;  // as far as NTP slews a clock
constexpr double kDriftPrecision = 5e-6;
constexpr std::size_t kFirstSamples = 8;

}  // namespace

Duration ClockSync::error_of(const Sample& sample, NodeTime now) {
  return sample.error + from_seconds(kUnknownDrift * seconds(std::chrono::abs(now - sample.at)));
}

void ClockSync::add(NodeTime sent, JobTime answered, NodeTime received) {
  if (received < sent) return;
  const NodeTime middle = sent + (received - sent) / 2;
  const Sample sample{middle, answered.time_since_epoch() - middle.time_since_epoch(), (received - sent) / 2};
  const bool contradicts = std::chrono::abs(answered - to_job_time(middle)) > sample.error + error_of(best_, middle);
  if (samples_++ > 0 && !contradicts && sample.error > error_of(best_, middle)) return;
  best_ = sample;
  if (!anchor_ || sample.error < anchor_->error / 2) anchor_ = sample;
  const double span = seconds(sample.at - anchor_->at);
  if (span * kDriftPrecision <= seconds(sample.error + anchor_->error)) return;
  drift_ = std::clamp(seconds(sample.offset - anchor_->offset) / span, -kLargestDrift, kLargestDrift);
  anchor_ = sample;
}

bool ClockSync::ready() const { return samples_ >= kFirstSamples; }

JobTime ClockSync::to_job_time(NodeTime time) const {
  return JobTime{time.time_since_epoch() + best_.offset + from_seconds(drift_ * seconds(time - best_.at))};
}

}  // namespace waitline
