#include "agg/blame/timeline_window.hpp"

#include <algorithm>
#include <functional>
#include <vector>

namespace waitline {
namespace {

constexpr std::size_t kMeetingsKept = 16;
constexpr std::uint32_t kNoStep = 0xffffffff;

/// A send wait is the last synchronisation only for others of its kind.
std::uint64_t exchange_key(Location other, bool of_send_wait) {
  return raw(other) | std::uint64_t{of_send_wait} << 32U;
}

/// Quick where the values are a few sorted runs, or nearly in order.
template <class Value, class Key>
void merge_runs(PlainVector<Value>& values, Key key) {
  const auto before = [&](const Value& left, const Value& right) {
    return std::invoke(key, left) < std::invoke(key, right);
  };
  std::vector<Value*> bounds{values.begin()};
  while (bounds.back() != values.end()) bounds.push_back(std::is_sorted_until(bounds.back(), values.end(), before));
  for (std::size_t width = 1; width + 1 < bounds.size(); width *= 2) {
    for (std::size_t run = 0; run + width + 1 < bounds.size(); run += 2 * width) {
      Value* middle = bounds[run + width];
      Value* end = bounds[std::min(run + 2 * width, bounds.size() - 1)];
      std::inplace_merge(std::upper_bound(bounds[run], middle, *middle, before), middle,
                         std::lower_bound(middle, end, middle[-1], before), before);
    }
  }
}

/// Sorts the values, and takes out those at the front that are due.
template <class Value, class IsDue>
PlainVector<Value> take_due(PlainVector<Value>& values, IsDue is_due) {
  merge_runs(values, &Value::begin);
  PlainVector<Value> due = std::exchange(values, {});
  const Value* later = std::ranges::find_if_not(due, is_due);
  for (const Value* value = later; value != due.end(); ++value) values.push_back(*value);
  due.shorten(static_cast<std::size_t>(later - due.begin()));
  return due;
}

}  // namespace

TimelineWindow::TimelineWindow(Timeline& own_timeline, JobTime horizon)
    : location(own_timeline.location),
      timeline(&own_timeline),
      waits(take_due(timeline->waits, [&](const Wait& wait) { return wait.end() <= horizon; })),
      meetings(take_due(timeline->meetings, [&](const Meeting& meeting) {
        // A meeting whose own wait is left to the next window must not count as the one before that wait.
        return meeting.begin <= horizon && (timeline->waits.empty() || meeting.begin < timeline->waits[0].begin);
      })) {
  // A wait can become known so late that its step is forgotten.
  const JobTime oldest = timeline->steps.empty() ? JobTime::max() : timeline->steps[0].enter;
  waits.erase_first(
      static_cast<std::size_t>(std::ranges::lower_bound(waits, oldest, {}, &Wait::begin) - waits.begin()));
  std::size_t entered = 0;
  waited_before.push_back(0ns);
  for (const Wait& wait : waits) {
    entered = timeline->entered_by(wait.begin, entered);
    timeline->steps[entered - 1].wait += static_cast<float>(wait.length.count());
    wait_spans.push_back({.to = static_cast<std::uint32_t>(entered - 1), .known = true});
    waited_before.push_back(waited_before.back() + wait.length);
    if (is_send_wait(wait.metric)) send_waits.add(wait, timeline->steps[entered - 1].call);
  }
}

void TimelineWindow::go_back(Span& span, Location other, Metric metric, const FlatMap<bool>& memberships) const {
  const std::uint64_t* exchange = timeline->last_exchange.find(raw(other));
  std::uint64_t synced = exchange != nullptr ? *exchange : 0;
  const std::uint64_t* sent = is_send_wait(metric) ? timeline->last_exchange.find(exchange_key(other, true)) : nullptr;
  if (sent != nullptr) synced = std::max(synced, *sent);
  for (const Timeline::LastMeeting& meeting : timeline->last_meetings) {
    if (meeting.step <= synced) break;
    if (meeting.comm == Meeting::kAllRanks || memberships.find(combine(meeting.comm, raw(rank_of(other)))) != nullptr)
      synced = meeting.step;
  }
  span.synced = synced > timeline->forgotten && span.to > 0;
  span.reaches_back = !span.synced && synced > 0 && synced == timeline->summed_from;
  span.from =
      span.synced ? static_cast<std::uint32_t>(std::min<std::uint64_t>(synced - timeline->forgotten, span.to)) : 0;
}

void TimelineWindow::find_spans(const FlatMap<bool>& memberships) {
  // Dependencies are ordered too, so that sums do not depend on which aggregator's mail came first.
  merge_runs(notices, [](const Notice& notice) { return std::pair(notice.culprit_entered, notice.waiter); });
  std::size_t entered = 0;
  for (const Notice& notice : notices) {
    entered = timeline->entered_by(notice.culprit_entered, entered);
    notice_spans.push_back(
        {.to = static_cast<std::uint32_t>(std::max<std::size_t>(entered, 1) - 1), .known = entered > 0});
  }

  const auto step_at = [](const PlainVector<Span>& spans, std::size_t index) {
    return index < spans.size() ? spans[index].to : kNoStep;
  };
  std::size_t meeting = 0;
  entered = 0;
  const auto pass_meetings = [&](JobTime before) {
    for (std::vector<Timeline::LastMeeting>& last = timeline->last_meetings;
         meeting < meetings.size() && meetings[meeting].begin < before; ++meeting) {
      const std::uint64_t comm = meetings[meeting].comm;
      entered = timeline->entered_by(meetings[meeting].begin, entered);
      std::erase_if(last, [&](const auto& older) { return older.comm == comm || comm == Meeting::kAllRanks; });
      if (last.size() == kMeetingsKept) last.pop_back();
      last.insert(last.begin(), {comm, timeline->forgotten + entered});
    }
  };
  for (std::uint32_t wait = 0, notice = 0; wait < waits.size() || notice < notices.size();) {
    const std::uint32_t step = std::min(step_at(wait_spans, wait), step_at(notice_spans, notice));
    if (step < timeline->steps.size()) pass_meetings(timeline->steps[step].enter);
    // All spans that end in this step come first: it is not the last synchronisation of any of them.
    const std::uint32_t first_wait = wait;
    const std::uint32_t first_notice = notice;
    for (; step_at(wait_spans, wait) == step; ++wait)
      go_back(wait_spans[wait], waits[wait].culprit, waits[wait].metric, memberships);
    for (; step_at(notice_spans, notice) == step; ++notice) {
      Span& span = notice_spans[notice];
      go_back(span, notices[notice].waiter, notices[notice].metric, memberships);
      span.first_wait = span.end_wait = first_wait;
      for (std::uint32_t jump = 1; span.first_wait > 0 && wait_spans[span.first_wait - 1].to >= span.from; jump *= 2) {
        if (jump > span.first_wait || wait_spans[span.first_wait - jump].to < span.from) jump = 1;
        span.first_wait -= jump;
      }
    }
    const auto exchange = [&](Metric metric, Location other) {
      if (!is_exchange(metric)) return;
      std::uint64_t& last = timeline->last_exchange[exchange_key(other, is_send_wait(metric))];
      last = std::max(last, timeline->forgotten + step + 1);
    };
    for (std::uint32_t index = first_wait; index < wait; ++index) exchange(waits[index].metric, waits[index].culprit);
    for (std::uint32_t index = first_notice; index < notice; ++index)
      exchange(notices[index].metric, notices[index].waiter);
  }
  pass_meetings(JobTime::max());
}

SyncCall TimelineWindow::sync_call(const Span& span) const {
  SyncCall call;
  if (span.synced) {
    const Timeline::Step& step = timeline->steps[span.from - 1];
    call = {step.enter + Duration{static_cast<std::int64_t>(step.wait)}, step.exit, timeline->site(step.call)};
  }
  call.released = timeline->last_release(span.from, span.to);
  const auto earlier = send_waits.overlapping(JobTime::min(), timeline->steps[span.to].enter);
  if (earlier.empty()) return call;
  call.send_site = timeline->site(earlier.back().call);
  const auto sum = [&](JobTime from, JobTime to) {
    return static_cast<float>(SendWaits::sum_of(send_waits.overlapping(from, to)).count());
  };
  call.send_wait = span.synced ? sum(timeline->steps[span.from - 1].enter, call.exit) : 0;
  call.later_send_waits = sum(timeline->start_of(span.from), timeline->steps[span.to].enter);
  return call;
}

void TimelineWindow::chart(JobTime horizon, std::uint32_t group, History& history) const {
  // The wait of a call that was still open at the horizon belongs to a later window.
  std::size_t end = timeline->entered_by(horizon, 0);
  if (end > 0 && timeline->steps[end - 1].exit > horizon) --end;
  if (end == 0) return;
  const JobTime from = std::max({timeline->charted, timeline->initialised, timeline->start_of(0)});
  const JobTime to = std::min(timeline->steps[end - 1].exit, timeline->finalized);
  if (from < to) {
    history.cover(from, to);
    JobTime known_from = from;
    for (std::size_t index = std::max<std::size_t>(timeline->entered_by(from, 0), 1) - 1; index < end; ++index) {
      const Timeline::Step& step = timeline->steps[index];
      history.add(group, std::max(step.enter, from), std::min(step.exit, to), &HistoryCell::communicating);
      // Nothing is known of a gap in the events.
      if (step.before != 0 || step.enter <= known_from) continue;
      history.add(group, known_from, std::min(timeline->start_of(index), to), &HistoryCell::known);
      known_from = step.enter;
    }
    history.add(group, known_from, to, &HistoryCell::known);
    timeline->charted = to;
  }
  for (const Wait& wait : waits) {
    history.cover(wait.begin, wait.end());
    history.add(group, wait.begin, wait.end(), &HistoryCell::waiting);
    if (wait.metric != Metric::kFinalizeWait) continue;
    for (const auto part : {&HistoryCell::known, &HistoryCell::communicating})
      history.add(group, wait.begin, wait.end(), part);
  }
}

PathEnd TimelineWindow::known_end(JobTime horizon) const {
  if (timeline->steps.empty() || timeline->start_of(0) > horizon) return {};
  return {location, std::min({timeline->steps.back().exit, horizon, timeline->finalized})};
}

PathEnd TimelineWindow::path_end(JobTime horizon) const {
  const std::size_t entered = timeline->entered_by(horizon, 0);
  if (entered == 0) return {};
  const Timeline::Step& last = timeline->steps[entered - 1];
  const JobTime reached = std::min(last.exit <= horizon ? last.exit : last.enter, timeline->finalized);
  // While the job runs, the best guess is the location that got furthest by its own work.
  return {location, reached, horizon == JobTime::max() ? reached : reached - waited_before.back()};
}

}  // namespace waitline
