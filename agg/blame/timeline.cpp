#include "agg/blame/timeline.hpp"

#include <algorithm>

namespace waitline {
namespace {

constexpr std::size_t kMaxPaths = 1U << 15U;
constexpr std::uint32_t kMaxTurns = 1U << 15U;

}  // namespace

Timeline::PathNumber Timeline::number(SiteId site) {
  if (const PathNumber* known = find(site)) return *known;
  if (paths_.size() == kMaxPaths || site == kNoSite) return 0;
  paths_.push_back({site});
  return numbers_[raw(site)] = static_cast<PathNumber>(paths_.size() - 1);
}

Timeline::Turn Timeline::learn(std::uint64_t key, const Event& event, Ledger& ledger) {
  SiteId before = whereabouts_.region;
  if (before == kNoSite && whereabouts_.landmark != kNoSite && !interrupted_ && paths_.size() < kMaxPaths) {
    const Stretch stretch{whereabouts_.landmark, event.site};
    before = stretch.id();
    if (find(before) == nullptr) ledger.stretches.push_back(stretch);
  }
  const Turn turn{number(before), number(event.kind == EventKind::kRegion ? kNoSite : event.site)};
  if (!interrupted_ && turns_.size() < kMaxTurns) turns_[key] = turn;
  return turn;
}

Timeline::PathNumber Timeline::resume(const Event& event) {
  if (steps.empty()) start_ = last_exit_ = event.enter;
  interrupted_ = requests_open_ = false;
  return 0;
}

std::size_t Timeline::entered_by(JobTime time, std::size_t guess) const {
  if (!steps.empty() && guess == 0 && steps.back().enter <= time) return steps.size();
  std::size_t low = guess > 0 && guess <= steps.size() && steps[guess - 1].enter <= time ? guess : 0;
  std::size_t width = 8;
  for (; low + width < steps.size() && steps[low + width].enter <= time; width *= 2) low += width;
  const Step* first = steps.begin();
  return static_cast<std::size_t>(
      std::ranges::upper_bound(first + low, first + std::min(low + width, steps.size()), time, {}, &Step::enter) -
      first);
}

void Timeline::trim(JobTime horizon, std::size_t kept, Ledger& ledger) {
  for (Path& path : paths_) {
    if (path.time == 0ns || path.site == kNoSite) continue;
    ledger.by_site[raw(path.site)].time += std::exchange(path.time, 0ns);
    ledger.book(Metric::kOverlap, rank_of(location), path.site, std::exchange(path.overlap, 0ns));
  }
  const std::size_t passed = entered_by(horizon, 0);
  if (passed <= 2 * kept) return;
  sum_up(passed - kept);
  start_ = start_of(passed - kept);
  steps.erase_first(passed - kept);
  forgotten += passed - kept;
  if (paths_.size() > kMaxPaths * 3 / 4) drop_unused_paths();
}

void Timeline::sum_up(std::size_t count) {
  const auto meeting = std::ranges::find(last_meetings, Meeting::kAllRanks, &LastMeeting::comm);
  if (meeting == last_meetings.end() || meeting->step > forgotten + count) return;
  if (meeting->step > forgotten) {
    summed_from = meeting->step;
    forgotten_waiting = 0;
    for (Path& path : paths_) path.forgotten = 0;
  }
  for (std::size_t index = std::max(meeting->step, forgotten) - forgotten; index < count; ++index) {
    const Step& step = steps[index];
    paths_[step.before].forgotten += nanoseconds(step.enter - start_of(index));
    paths_[step.call].forgotten += nanoseconds(step.exit - step.enter) - step.wait;
    forgotten_waiting += step.wait;
  }
}

bool Timeline::took_as_usual(SiteId path, std::size_t step) const {
  constexpr std::size_t kStepsSearched = 64;
  std::array<Duration, 4> visits{};
  std::size_t count = 0;
  for (std::size_t index = step + 1; index-- > step - std::min(step, kStepsSearched) && count < visits.size();) {
    if (site(steps[index].before) == path) visits.at(count++) = steps[index].enter - start_of(index);
  }
  const auto shorter =
      std::count_if(visits.begin(), visits.begin() + count, [&](Duration visit) { return 6 * visit < 5 * visits[0]; });
  return 2 * static_cast<std::size_t>(shorter) < std::max<std::size_t>(count, 1);
}

JobTime Timeline::last_release(std::size_t first, std::size_t end) const {
  constexpr std::size_t kStepsSearched = 8;
  for (std::size_t index = end; index-- > std::max(first, end - std::min(end, kStepsSearched));) {
    if (steps[index].wait > 0) return steps[index].enter + Duration{static_cast<std::int64_t>(steps[index].wait)};
  }
  return {};
}

void Timeline::drop_unused_paths() {
  summed_from = 0;
  const std::vector<Path> old = std::exchange(paths_, std::vector<Path>(1));
  numbers_ = {};
  turns_ = {};
  for (Step& step : steps) {
    step.before = number(old[step.before].site);
    step.call = number(old[step.call].site);
  }
}

}  // namespace waitline
