#include "collectors/node/tick_map.hpp"

#include "os/system.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMaxSegments = 4096;

}  // namespace

TickReading TickReading::take(TickSource source) {
  // The process may be interrupted between the two clocks, so the tightest of a few tries counts.
  TickReading best;
  Duration tightest = Duration::max();
  for (int attempt = 0; attempt < 3; ++attempt) {
    const NodeTime before = node_now();
    const Ticks ticks = read_ticks(source);
    const Duration span = node_now() - before;
    if (span < tightest) best = {ticks, before + span / 2};
    tightest = std::min(tightest, span);
  }
  return best;
}

bool TickMap::follow(TickReading now, JobTime target) {
  if (!segments_.empty() && static_cast<double>((now.time - last_followed_).count()) < kBlendNanoseconds) return false;
  last_followed_ = now.time;
  const double rate = static_cast<double>((now.time - origin_.time).count()) /
                      static_cast<double>(std::max<std::uint64_t>(1, raw(now.ticks) - raw(origin_.ticks)));
  // Job time itself jumps if the aggregators restart after their clock was set.
  if (!segments_.empty() && std::chrono::abs(target - to_job_time(now.ticks)) > 1s) segments_.clear();
  const JobTime time = segments_.empty() ? target : to_job_time(now.ticks);
  const double correction = std::max(static_cast<double>((target - time).count()), -kBlendNanoseconds / 2);
  segments_.push_back({{now.ticks, time, rate, correction}});
  if (segments_.size() > kMaxSegments) segments_.pop_front();
  return true;
}

void TickMap::leave_in(ring::Memo& memo) const {
  if (segments_.empty()) return;
  const std::uint32_t count = memo.segments.load();
  memo.clock[count % memo.clock.size()] = segments_.back();
  memo.segments.store(count + 1);
}

void TickMap::resume_from(const ring::Memo& memo) {
  if (!segments_.empty()) return;
  // The oldest place may have been half overwritten.
  const std::uint32_t count = memo.segments.load();
  for (std::uint32_t index = count - std::min<std::uint32_t>(count, memo.clock.size() - 1); index != count; ++index) {
    const Segment segment{memo.clock[index % memo.clock.size()]};
    const bool is_sound = segment.rate > 0 && segment.rate < 1e3 && std::abs(segment.correction) < 1e10 &&
                          segment.time > JobTime{} && segment.time < JobTime{Duration{3'000'000'000'000'000'000}};
    if (is_sound && (segments_.empty() || segment.start > segments_.back().start)) segments_.push_back(segment);
  }
}

JobTime TickMap::look_back(Ticks ticks) const {
  auto segment = std::ranges::upper_bound(segments_, ticks, {}, &Segment::start);
  if (segment != segments_.begin()) --segment;
  return segment->at(ticks);
}

}  // namespace waitline
