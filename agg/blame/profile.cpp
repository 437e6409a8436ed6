#include "agg/blame/profile.hpp"

#include <algorithm>

namespace waitline {
namespace {

std::size_t stride_for(const Timeline& timeline) { return std::max<std::size_t>(32, 2 * timeline.path_count()); }

}  // namespace

void Profile::add_steps(const Timeline& timeline, std::size_t from, std::size_t end) {
  if (times_.size() < timeline.path_count()) times_.resize(timeline.path_count());
  JobTime last_exit = timeline.start_of(from);
  for (std::size_t index = from; index < end; ++index) {
    const Timeline::Step& step = timeline.steps[index];
    add(step.before, nanoseconds(step.enter - std::exchange(last_exit, step.exit)));
    add(step.call, nanoseconds(step.exit - step.enter) - step.wait);
    waiting_ += step.wait;
  }
}

const Profile::Sums& Profile::sums_of(const Timeline& timeline) {
  Sums& sums = sums_[&timeline];
  if (sums.stride > 0) return sums;
  sums.stride = stride_for(timeline);
  std::vector<double> row(timeline.path_count() + 1);
  for (std::size_t index = 0; index < timeline.steps.size(); ++index) {
    if (index % sums.stride == 0) sums.rows.insert(sums.rows.end(), row.begin(), row.end());
    const Timeline::Step& step = timeline.steps[index];
    row[0] += step.wait;
    row[1 + step.before] += nanoseconds(step.enter - timeline.start_of(index));
    row[1 + step.call] += nanoseconds(step.exit - step.enter) - step.wait;
  }
  return sums;
}

void Profile::take(const Timeline& timeline, std::size_t from, std::size_t to, bool with_forgotten) {
  const std::size_t paths = timeline.path_count();
  if (times_.size() < paths) times_.resize(paths);
  waiting_ = with_forgotten ? timeline.forgotten_waiting : 0;
  for (std::size_t path = 0; with_forgotten && path < paths; ++path)
    add(static_cast<Timeline::PathNumber>(path), timeline.forgotten_time(path));
  if (to - from > 3 * stride_for(timeline)) [[unlikely]] {
    const Sums& sums = sums_of(timeline);
    const std::size_t first = from / sums.stride + 1;
    const std::size_t last = to / sums.stride;
    const auto between = [&](std::size_t column) {
      return sums.rows[last * (paths + 1) + column] - sums.rows[first * (paths + 1) + column];
    };
    add_steps(timeline, from, first * sums.stride);
    waiting_ += between(0);
    for (std::size_t path = 0; path < paths; ++path) add(static_cast<Timeline::PathNumber>(path), between(1 + path));
    from = last * sums.stride;
  }
  add_steps(timeline, from, to);
  add(timeline.steps[to].before, nanoseconds(timeline.steps[to].enter - timeline.start_of(to)));
}

void Profile::add_between(const Timeline& timeline, JobTime from, JobTime to) {
  if (times_.size() < timeline.path_count()) times_.resize(timeline.path_count());
  const auto add_part = [&](Timeline::PathNumber path, JobTime begin, JobTime end) {
    if (const Duration part = std::min(end, to) - std::max(begin, from); part > 0ns) add(path, nanoseconds(part));
  };
  resume_at_ = timeline.entered_by(from, resume_at_);
  for (std::size_t index = std::max<std::size_t>(resume_at_, 1) - 1; index < timeline.steps.size(); ++index) {
    const Timeline::Step& step = timeline.steps[index];
    add_part(step.before, timeline.start_of(index), step.enter);
    add_part(step.call, step.enter + Duration{static_cast<std::int64_t>(step.wait)}, step.exit);
    if (step.exit >= to) break;
  }
}

}  // namespace waitline
