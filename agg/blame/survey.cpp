#include "agg/blame/survey.hpp"

#include <map>

namespace waitline {
namespace {

/// A path with less of a rank's time in an interval sets no rank apart.
constexpr Duration kLeastStay = 200us;

std::size_t ended_by(const Timeline& timeline, JobTime time) {
  return static_cast<std::size_t>(std::ranges::upper_bound(timeline.steps, time, {}, &Timeline::Step::exit) -
                                  timeline.steps.begin());
}

void add_work(const Timeline& timeline, std::size_t from, std::size_t end, Grid grid, Profile& profile,
              PlainVector<RankTime>& work) {
  while (from < end) {
    const Interval interval = grid.of(timeline.steps[from].exit);
    const std::size_t next = std::min(end, ended_by(timeline, grid.last_moment(interval)));
    profile.add_steps(timeline, std::exchange(from, next), next);
    profile.drain([&](Timeline::PathNumber path, double time) {
      if (path != 0 && time >= nanoseconds(kLeastStay))
        work.push_back({interval, timeline.site(path), rank_of(timeline.location), static_cast<float>(time)});
    });
  }
}

using Cuts = std::map<Period, JobTime>;

Cuts add_steps(Timeline& timeline, std::size_t from, std::size_t end, const ExcerptRule& rule, ExcerptPieces& pieces) {
  Timeline::ExcerptProgress& taken = timeline.excerpt;
  Cuts cuts;
  if (taken.cut != JobTime::max()) cuts[taken.period] = taken.cut;
  while (from < end) {
    const Period period = ExcerptRule::period_of(timeline.steps[from].exit);
    if (period != taken.period) taken = {period};
    const std::size_t next = std::min(end, ended_by(timeline, ExcerptRule::last_moment(period)));
    for (; from < next && taken.steps < rule.steps_in(period); ++from, ++taken.steps) {
      const Timeline::Step& step = timeline.steps[from];
      pieces.steps.push_back({step.enter, step.exit, timeline.site(step.before), timeline.site(step.call),
                              rank_of(timeline.location),
                              static_cast<float>((step.enter - timeline.start_of(from)).count())});
    }
    if (from < next && taken.steps > 0 && taken.cut == JobTime::max())
      pieces.cuts.push_back(cuts[period] = taken.cut = timeline.steps[from].exit);
    from = next;
  }
  return cuts;
}

/// The other waits have dependencies of their own. A send may need no receiver, so it has one only if it waited.
bool lacks_dependency(Metric metric) {
  return metric == Metric::kLateReceiver || metric == Metric::kWaitSendrecv || metric == Metric::kWaitWaitallSend ||
         metric == Metric::kWaitPoll || metric == Metric::kEarlyScan || metric == Metric::kWaitProgress;
}

void add_dependencies(const TimelineWindow& part, JobTime horizon, const ExcerptRule& rule, const Cuts& cuts,
                      ExcerptPieces& pieces) {
  Period period = 0;
  JobTime cut = JobTime::min();
  bool is_looked_up = false;
  const auto offer = [&](const Dependency& dependency) {
    if (const Period own = ExcerptRule::period_of(dependency.at); own != period || !std::exchange(is_looked_up, true)) {
      const auto found = cuts.find(period = own);
      cut = rule.steps_in(period) == 0 ? JobTime::min() : found == cuts.end() ? JobTime::max() : found->second;
    }
    if (dependency.at < cut) pieces.dependencies.push_back(dependency);
  };
  for (const Dependency& dependency : std::exchange(part.timeline->dependencies, {})) {
    if (dependency.at <= horizon) {
      offer(dependency);
    } else {
      part.timeline->dependencies.push_back(dependency);
    }
  }
  for (const Wait& wait : part.waits) {
    if (!lacks_dependency(wait.metric)) continue;
    const auto kind = static_cast<std::uint8_t>(Dependency::kMessage |
                                                (wait.metric == Metric::kWaitProgress ? Dependency::kProgress : 0));
    offer({wait.end(), wait.culprit_entered, rank_of(part.location), raw(rank_of(wait.culprit)), kind});
  }
}

}  // namespace

void survey(const TimelineWindow& part, JobTime horizon, std::uint32_t ranks, Profile& profile, Ledger& ledger) {
  Timeline& timeline = *part.timeline;
  const std::size_t from = ended_by(timeline, timeline.surveyed);
  const std::size_t end = ended_by(timeline, horizon);
  if (from < end) timeline.surveyed = timeline.steps[end - 1].exit;
  add_work(timeline, from, end, Grid(ranks), profile, ledger.table.work);
  const ExcerptRule rule(ranks);
  add_dependencies(part, horizon, rule, add_steps(timeline, from, end, rule, ledger.excerpts), ledger.excerpts);
}

}  // namespace waitline
