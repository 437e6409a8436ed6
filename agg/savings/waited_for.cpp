#include "agg/savings/waited_for.hpp"

namespace waitline {

WaitedFor::WaitedFor(const Playback& playback, std::span<const std::uint32_t> witnesses) : playback_(playback) {
  for (const std::uint32_t rank : witnesses) {
    for (const Playback::Step& step : playback.steps_of(rank)) {
      if (step.ready > step.enter) points_.insert(points_.end(), {{step.enter, 1}, {step.ready, -1}});
    }
  }
  std::ranges::sort(points_, {}, &Point::time);
  for (std::size_t index = 1; index < points_.size(); ++index) {
    const Point& last = points_[index - 1];
    points_[index].waiting += last.waiting;
    points_[index].sum = last.sum + last.waiting * nanoseconds(points_[index].time - last.time);
  }
}

double WaitedFor::until(JobTime time) const {
  const auto next = std::ranges::upper_bound(points_, time, {}, &Point::time);
  return next == points_.begin() ? 0 : next[-1].sum + next[-1].waiting * nanoseconds(time - next[-1].time);
}

std::vector<float> WaitedFor::during_steps_of(std::uint32_t rank) const {
  const std::span<const Playback::Step> steps = playback_.steps_of(rank);
  std::vector<float> shares;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (!playback_.is_meeting(steps[index]) && index + 1 < steps.size()) continue;
    const JobTime from = steps[shares.size()].began();
    const JobTime to = steps[index].exit;
    shares.resize(index + 1, static_cast<float>((until(to) - until(from)) / std::max(nanoseconds(to - from), 1.0)));
  }
  return shares;
}

}  // namespace waitline
