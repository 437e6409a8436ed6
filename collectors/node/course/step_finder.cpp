#include "collectors/node/course/step_finder.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMostLoopLines = 8192;
/// A loop has repeated often after so many turns.
constexpr std::uint64_t kOften = 8;
/// It has ended once it has missed so many turns, and this much time.
constexpr int kTurnsMissed = 4;
constexpr Duration kTimeMissed = 1s;
/// Calls with less than a step's work over this between them are one exchange, as with each neighbour in turn.
constexpr std::int64_t kBriefestTurn = 20;
constexpr std::uint64_t kMostInFirstExchange = 64;
/// A line that comes once for up to so many turns of another is the step, and those are its stages or correctors.
/// Beyond, it is done every nth step, as output is.
constexpr std::uint64_t kMostCorrectors = 4;
/// Two lines of one loop have been visited for equally long, but for a turn at each end.
constexpr double kSameSpan = 1 - 2.0 / kOften;

}  // namespace

StepFinder::Index StepFinder::line_of(SiteId site, std::uint32_t depth) {
  if (site == kNoSite || depth > kMaxSiteDepth) return kRoot;
  if (const Index* known = indices_.find(raw(site))) return *known;
  if (lines_.size() >= kMostLoopLines) return kRoot;
  const Index parent = line_of(parent_of_(site), depth + 1);
  lines_.push_back({.parent = parent, .depth = lines_[parent].depth + 1});
  return indices_[raw(site)] = static_cast<Index>(lines_.size() - 1);
}

void StepFinder::visit(Index index, JobTime now) {
  Line& line = lines_[index];
  if (line.visits == 0) line.work_at_first = work_;
  if (line.visits < kMostInFirstExchange &&
      work_ - line.work_at_last > kBriefestTurn * (line.work_at_last - line.work_at_first)) {
    // Only now is there a turn to compare with, and all visits so far were one exchange.
    line.visits = std::min<std::uint64_t>(line.visits, 1);
    line.marks.resize(line.visits);
  }
  if (line.visits > 0) {
    const Duration turn = work_ - line.work_at_last;
    if (kBriefestTurn * turn < line.usual_turn) return;
    // Of late, since steps become much shorter as a solution converges.
    line.usual_turn += (turn - line.usual_turn) / static_cast<std::int64_t>(std::min(line.visits, kOften));
  }
  std::tie(line.work_at_last, line.last_visit) = std::pair(work_, std::max(now, line.last_visit));
  if ((line.visits++ & (line.stride - 1)) == 0) line.marks.push_back({line.last_visit, line.visits});
  if (line.marks.size() == Steps::kMostMarks - 1) {
    line.stride *= 2;
    std::erase_if(line.marks, [&](const Steps::Mark& mark) { return ((mark.count - 1) & (line.stride - 1)) != 0; });
  }

  Index& busiest = lines_[line.parent].busiest_child;
  // Lines of one loop overtake each other in every turn.
  if (busiest == kRoot || line.visits > lines_[busiest].visits + 2) busiest = index;
  const std::uint64_t between = lines_[busiest].visits - std::exchange(line.siblings_visits, lines_[busiest].visits);
  if (std::exchange(line.sibling, busiest) != busiest) {
    line.between = line.times_fixed = line.times_varied = 0;
  } else if (const std::uint64_t before = std::exchange(line.between, between); before != 0) {
    ++(before == between ? line.times_fixed : line.times_varied);
  }
}

void StepFinder::pass(std::span<const Event> events) {
  for (const Event& event : events) {
    if (event.thread != 0 || !event.has(kLastOfCall) || event.kind == EventKind::kGap ||
        event.kind == EventKind::kRegion)
      continue;
    if (last_exit_ != JobTime{}) work_ += std::max(event.enter - last_exit_, 0ns);
    last_exit_ = event.exit;
    // A loop that waits by polling makes no steps.
    if (event.is_empty_poll()) continue;
    const Index call = line_of(event.site);
    if (call == kRoot) continue;
    // A call is always visited anew, and its callers up to the one that it shares with the call before.
    Index before = lines_[std::exchange(last_call_, call)].parent;
    for (Index line = call; line != before;) {
      if (lines_[line].depth < lines_[before].depth) {
        before = lines_[before].parent;
      } else {
        visit(line, event.enter);
        line = lines_[line].parent;
      }
    }
  }
}

bool StepFinder::recurs(const Line& line) const { return line.visits >= kOften && goes_on(line); }

bool StepFinder::goes_on(const Line& line) const {
  if (line.visits < 2) return false;
  const Duration turn = line.span() / static_cast<std::int64_t>(line.visits - 1);
  return last_exit_ <= line.last_visit + kTurnsMissed * turn + kTimeMissed;
}

StepFinder::Index StepFinder::choose_among(std::span<const Index> lines) const {
  Index busiest = kRoot;
  for (const Index index : lines) {
    if (recurs(lines_[index]) && lines_[index].visits > lines_[busiest].visits) busiest = index;
  }
  Index around_varying = kRoot;
  bool counts_steps = false;
  for (const Index index : lines) {
    const Line& line = lines_[index];
    if (3 * line.visits > 2 * lines_[busiest].visits) continue;
    counts_steps = counts_steps || line.comes_at_fixed_intervals();
    if (recurs(line) && !line.comes_at_fixed_intervals() && line.visits > lines_[around_varying].visits)
      around_varying = index;
  }
  // Nothing comes at every nth turn of an inner loop whose length varies.
  const Index inner = around_varying != kRoot && !counts_steps ? around_varying : busiest;
  // What is done in each step from half way on also comes once for two turns.
  const auto spans_inner = [&](const Line& line) { return line.span() > kSameSpan * lines_[inner].span(); };
  for (std::uint64_t stages = kMostCorrectors; stages > 1; --stages) {
    for (const Index index : lines) {
      const std::uint64_t turns = stages * lines_[index].visits;
      if (recurs(lines_[index]) && spans_inner(lines_[index]) &&
          std::max(turns, lines_[inner].visits) - std::min(turns, lines_[inner].visits) <= stages)
        return index;
    }
  }
  return inner;
}

StepFinder::Index StepFinder::find_step() const {
  std::vector<std::vector<Index>> children(lines_.size());
  std::vector<bool> has_loop(lines_.size());
  // A line comes after its parent.
  for (auto index = static_cast<Index>(lines_.size() - 1); index != kRoot; --index) {
    children[lines_[index].parent].push_back(index);
    if (has_loop[index] || recurs(lines_[index])) has_loop[index] = has_loop[lines_[index].parent] = true;
  }
  for (Index function = kRoot;;) {
    std::vector<Index> looping;
    std::ranges::copy_if(children[function], std::back_inserter(looping), [&](Index index) { return has_loop[index]; });
    const auto recurring = std::ranges::count_if(looping, [&](Index index) { return recurs(lines_[index]); });
    if (looping.empty()) return recurs(lines_[function]) ? function : kRoot;
    if (recurring > 1 || (recurring == 1 && looping.size() == 1 && children[looping.front()].empty()))
      return choose_among(children[function]);
    function = std::ranges::max(looping, {}, [&](Index index) { return lines_[index].last_visit; });
  }
}

bool StepFinder::yields_to_outer_loop(Index step, std::uint64_t planned) const {
  for (Index outer = lines_[step].parent; outer != kRoot; outer = lines_[outer].parent) {
    const Line& line = lines_[outer];
    if (goes_on(line) && line.visits < kOften && planned * line.visits >= kOften * lines_[step].visits) return true;
  }
  return false;
}

std::vector<Steps::Mark> StepFinder::marks(std::uint64_t planned) {
  // A brief loop after the main one, as for the last output, does not take its place.
  constexpr int kBriefBeside = 10;
  if (const Index found = find_step();
      found != kRoot && (step_ == kRoot || kBriefBeside * lines_[found].span() > lines_[step_].span()))
    step_ = found;
  if (yields_to_outer_loop(step_, planned)) return {};
  const Line& line = lines_[step_];
  std::vector<Steps::Mark> marks = line.marks;
  if (!marks.empty() && marks.back().count < line.visits) marks.push_back({line.last_visit, line.visits});
  return marks;
}

}  // namespace waitline
