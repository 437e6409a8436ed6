#include "agg/blame/weigh.hpp"

#include <cmath>

namespace waitline {
namespace {

constexpr double kShareInTurn = 0.4;
/// Two locations whose last waits ended within this share of a delay of each other were released by the same third one.
constexpr double kReleasedTogether = 0.02;

bool is_point_to_point(Metric metric) {
  return metric == Metric::kLateSender || metric == Metric::kLateReceiver || is_send_wait(metric);
}

/// Of the call in which two locations synchronised, only the part after the other one had left counts.
double stayed_longer(const SyncCall& own, const SyncCall& other) {
  if (own.site == kNoSite || other.site == kNoSite) return 0;
  return static_cast<double>(std::max(own.exit - std::max(other.exit, own.enter), 0ns).count());
}

double waited_longer(const SyncCall& own, const SyncCall& other) {
  return own.site == kNoSite || other.site == kNoSite ? 0 : std::max(nanoseconds(own.enter - other.exit), 0.0);
}

double send_waiting(const SyncCall& own, const SyncCall& other) {
  return own.later_send_waits + std::min<double>(own.send_wait, waited_longer(own, other));
}

/// By how much a call's excess changes if both locations' send waits count as time in it.
PathTime excess_in_sends(const SyncCall& own, const SyncCall& other, const Timeline& timeline, const Profile& profile) {
  const double more = send_waiting(own, other) - send_waiting(other, own);
  const SiteId site = more > 0 ? own.send_site : other.send_site;
  const Timeline::PathNumber* path = more != 0 ? timeline.find(site) : nullptr;
  return {site, path == nullptr ? 0 : std::max(profile.of(*path) + more, 0.0) - std::max(profile.of(*path), 0.0)};
}

/// If it went on waiting in that call, for a third location, that wait lies in between too. Returns its length.
double take_in_sync_call(Delay& delay, const TimelineWindow& culprit, const TimelineWindow::Span& span,
                         const SyncCall& sync, double longer) {
  if (longer <= 0) return 0;
  const bool only_for_send = longer <= sync.send_wait;
  while (delay.first_wait > 0 && culprit.wait_spans[delay.first_wait - 1].to == span.from - 1 &&
         (!only_for_send || is_send_wait(culprit.waits[delay.first_wait - 1].metric)))
    --delay.first_wait;
  return only_for_send ? sync.send_wait : culprit.timeline->steps[span.from - 1].wait;
}

/// Narrows the culprit's waits in between to their last `needed` nanoseconds, and returns how many there are.
double keep_last_waits(Delay& delay, const TimelineWindow& culprit, double needed) {
  const Duration* first = culprit.waited_before.begin() + delay.first_wait;
  const Duration* end = culprit.waited_before.begin() + delay.end_wait;
  if (const double in_window = nanoseconds(*end - *first); needed >= in_window) {
    delay.net_first_wait = delay.first_wait;
    delay.net_earlier_waiting = static_cast<float>(std::min<double>(delay.earlier_waiting, needed - in_window));
    return in_window + delay.net_earlier_waiting;
  }
  const Duration from = *end - Duration{std::llround(needed)};
  const Duration* kept = std::upper_bound(first, end + 1, from) - 1;
  delay.net_first_wait = static_cast<std::uint32_t>(kept - culprit.waited_before.begin());
  if (kept < end) delay.net_first_share = static_cast<float>(ratio(kept[1] - from, kept[1] - kept[0]));
  return needed;
}

/// No other work is to blame than that which kept the culprit out of MPI.
void weigh_progress(Delay& delay, const Timeline& culprit, Profile& profile, PlainVector<PathTime>& excess) {
  profile.add_between(culprit, delay.wait.begin, delay.wait.culprit_entered);
  profile.drain([&](Timeline::PathNumber path, double time) {
    excess.push_back({culprit.site(path), time});
    delay.net_total += static_cast<float>(time);
  });
  delay.end_time = static_cast<std::uint32_t>(excess.size());
  delay.net_scale = 1;
  delay.net_share = delay.net_total > 0 ? static_cast<float>(nanoseconds(delay.wait.length)) / delay.net_total : 0;
}

}  // namespace

void weigh(Delay& delay, std::span<const PathTime> waiter_times, const SyncCall& waiter_sync,
           const TimelineWindow& culprit, const TimelineWindow::Span& span, Profile& profile,
           PlainVector<PathTime>& excess) {
  delay.first_time = delay.end_time = static_cast<std::uint32_t>(excess.size());
  if (!span.known) return;
  const Timeline& timeline = *culprit.timeline;
  if (delay.wait.metric == Metric::kWaitProgress) return weigh_progress(delay, timeline, profile, excess);
  const auto add = [&](SiteId site, double time) {
    if (const Timeline::PathNumber* path = time != 0 ? timeline.find(site) : nullptr) profile.add(*path, time);
  };
  profile.take(timeline, span.from, span.to, span.reaches_back);
  const SyncCall sync = culprit.sync_call(span);
  add(sync.site, stayed_longer(sync, waiter_sync));
  add(waiter_sync.site, -stayed_longer(waiter_sync, sync));
  double more_work = profile.sum();
  for (const auto [site, time] : waiter_times) {
    add(site, -time);
    more_work -= time;
  }
  const PathTime in_sends = excess_in_sends(sync, waiter_sync, timeline, profile);
  double all_excess = 0;
  PathTime largest;
  profile.drain([&](Timeline::PathNumber path, double time) {
    excess.push_back({timeline.site(path), time});
    if (time > largest.time) largest = excess.back();
    all_excess += time;
  });
  delay.end_time = static_cast<std::uint32_t>(excess.size());
  delay.first_wait = span.first_wait;
  delay.end_wait = span.end_wait;
  const double in_sync_call = take_in_sync_call(delay, culprit, span, sync, waited_longer(sync, waiter_sync));
  const double waiting = profile.waiting() + in_sync_call;
  if (all_excess + waiting <= 0) return;
  const double in_window = nanoseconds(culprit.waited_before[delay.end_wait] - culprit.waited_before[delay.first_wait]);
  if (const double earlier = waiting - in_window; earlier > 1e-6 * in_window)
    delay.earlier_waiting = static_cast<float>(earlier);

  // Where the start of the delay is forgotten, what is left of it stands for the whole.
  const bool capped =
      (span.synced || span.reaches_back || timeline.forgotten == 0) && is_point_to_point(delay.wait.metric);
  const double length = nanoseconds(delay.wait.length);
  const auto share_of = [&](double total) {
    return static_cast<float>(std::min(length / total, capped ? 1.0 : HUGE_VAL));
  };
  const bool were_released_together =
      sync.released != JobTime{} && waiter_sync.released != JobTime{} &&
      std::abs(nanoseconds(sync.released - waiter_sync.released)) < kReleasedTogether * length;
  const double net_excess =
      std::clamp(std::max(more_work, length - (were_released_together ? 0 : waiting)), 0.0, all_excess);
  delay.net_scale = static_cast<float>(all_excess > 0 ? net_excess / all_excess : 0);
  delay.net_total =
      static_cast<float>(net_excess + keep_last_waits(delay, culprit, std::max(length - net_excess, 0.0)));
  delay.net_share = delay.net_total > 0 ? share_of(delay.net_total) : 0;
  // A small share means that the waiter did about as much, in paths of other names.
  delay.in_turn = length > kShareInTurn * (all_excess + waiting) &&
                  std::ranges::count(waiter_times, largest.path, &PathTime::path) == 0 &&
                  timeline.took_as_usual(largest.path, span.to);
  // Findings follow these waits, but the metrics of blame leave them out, as Scalasca's do.
  if (is_send_wait(delay.wait.metric) || delay.wait.metric == Metric::kFinalizeWait) return;

  double total = all_excess + std::max(waiting - sync.later_send_waits - (in_sync_call > 0 ? sync.send_wait : 0), 0.0);
  if (in_sends.time != 0) {
    excess.push_back(in_sends);
    ++delay.end_time;
    delay.ends_with_sends = true;
    total += in_sends.time;
  }
  delay.total = static_cast<float>(total);
  delay.direct_share = total > 0 ? share_of(total) : 0;
}

}  // namespace waitline
