#include "agg/blame/timeline.hpp"

#include <algorithm>

namespace waitline {
namespace {

constexpr std::size_t kMaxPaths = 1U << 14U;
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
  start_ = start_of(passed - kept);
  steps.erase_first(passed - kept);
  forgotten += passed - kept;
}

}  // namespace waitline
