#include "agg/blame/window.hpp"

#include <algorithm>
#include <cmath>

#include "agg/blame/survey.hpp"
#include "agg/blame/sweep.hpp"
#include "agg/blame/weigh.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMaxCommunicators = 32;

/// A wait looks back at least this far, even if its two locations last synchronised in an earlier window.
std::size_t steps_kept(std::size_t ranks) { return ranks > 4096 ? 32 : 128; }

std::uint64_t key_of(Location waiter, std::uint32_t number) { return std::uint64_t{raw(waiter)} << 32U | number; }

}  // namespace

Window::Window(const WindowOrder& order, const Plan& plan, AggregatorRank own, Ledger& ledger,
               WindowCarryover& carryover)
    : order_(order),
      plan_(plan),
      own_(own),
      ledger_(ledger),
      carryover_(carryover),
      locations_(ranks()),
      places_(ranks()) {
  ledger_.history = History(RankGroups(ranks()).count(), order.history_level);
}

void Window::add(Timeline& timeline) {
  const TimelineWindow& added = parts_.emplace_back(timeline, order_.horizon);
  const std::uint32_t index = locations_.add(timeline.location);
  places_.resize(locations_.size());
  places_[index] = static_cast<std::uint32_t>(parts_.size());
  // The history counts each rank's time once.
  if (thread_of(timeline.location) != 0) return;
  added.chart(order_.horizon, RankGroups(ranks()).of(rank_of(timeline.location)), ledger_.history);
  survey(added, order_.horizon, ranks(), profile_, ledger_);
}

void Window::prefetch_after(const TimelineWindow& part) const {
  constexpr std::ptrdiff_t kAhead = 4;
  if (parts_.data() + parts_.size() - &part <= 2 * kAhead) return;
  prefetch_start((&part)[2 * kAhead].timeline, 1);
  (&part)[kAhead].prefetch();
}

std::uint32_t Window::place_of(Location location) const {
  const std::uint32_t index = locations_.index(location);
  return index < places_.size() ? places_[index] : 0;
}

TimelineWindow* Window::find(Location location) {
  const std::uint32_t place = place_of(location);
  return place == 0 ? nullptr : &parts_[place - 1];
}

void Window::play_round(int round, Mails in, Mails out) {
  switch (round) {
    case 0:
      return send_notices(out);
    case 1:
      return send_waiters(in, out);
    case 2:
      return send_delays(in, out[raw(order_.home)]);
    case 3:
      return send_legs(in, out);
    default:
      return book_legs(in);
  }
}

void Window::send_notices(Mails out) {
  std::vector<std::uint64_t> comms;
  for (const TimelineWindow& part : parts_) {
    for (std::uint32_t number = 0; number < part.waits.size(); ++number) {
      const Wait& wait = part.waits[number];
      TimelineWindow* here = find(wait.culprit);
      (here != nullptr ? here->notices : out[owner_of(wait.culprit)].notices)
          .push_back({wait.culprit_entered, wait.culprit, part.location, number, wait.metric});
    }
    comms.clear();
    const auto publish = [&](std::uint64_t comm) {
      if (comm == Meeting::kAllRanks || comms.size() == kMaxCommunicators || std::ranges::count(comms, comm) > 0)
        return;
      comms.push_back(comm);
      for (WindowMail& mail : out) mail.memberships.push_back(combine(comm, raw(rank_of(part.location))));
    };
    for (const Timeline::LastMeeting& meeting : part.timeline->last_meetings) publish(meeting.comm);
    for (const Meeting& meeting : part.meetings) publish(meeting.comm);
  }
}

Delay Window::describe_waiter(const TimelineWindow& waiter, std::uint32_t number, PlainVector<PathTime>& times) {
  const Timeline& timeline = *waiter.timeline;
  const TimelineWindow::Span& span = waiter.wait_spans[number];
  Delay delay{waiter.waits[number], timeline.site(timeline.steps[span.to].call), waiter.location, number,
              static_cast<std::uint32_t>(times.size())};
  profile_.take(timeline, span.from, span.to, span.reaches_back);
  profile_.drain([&](Timeline::PathNumber path, double time) { times.push_back({timeline.site(path), time}); });
  delay.end_time = static_cast<std::uint32_t>(times.size());
  return delay;
}

void Window::send_waiters(Mails in, Mails out) {
  FlatMap<bool> memberships;
  for (const WindowMail& mail : in) {
    for (const std::uint64_t membership : mail.memberships) memberships[membership] = true;
    for (const Notice& notice : mail.notices) {
      if (TimelineWindow* culprit = find(notice.culprit)) culprit->notices.push_back(notice);
    }
  }
  for (TimelineWindow& part : parts_) {
    prefetch_after(part);
    part.find_spans(memberships);
    for (std::uint32_t number = 0; number < part.waits.size(); ++number) {
      const Location culprit = part.waits[number].culprit;
      if (find(culprit) != nullptr) continue;
      WindowMail& mail = out[owner_of(culprit)];
      mail.delays.push_back(describe_waiter(part, number, mail.times));
      mail.sync_calls.push_back(part.sync_call(part.wait_spans[number]));
    }
  }
}

void Window::send_delays(Mails in, WindowMail& home) {
  struct Place {
    const WindowMail* mail;
    std::size_t index;
  };
  FlatMap<Place> mailed;
  for (const WindowMail& mail : in) {
    for (std::size_t index = 0; index < mail.delays.size(); ++index) {
      const Delay& delay = mail.delays[index];
      if (find(delay.wait.culprit) != nullptr) {
        mailed[key_of(delay.waiter, delay.number)] = {&mail, index};
      } else {
        home.delays.push_back({delay.wait, delay.site, delay.waiter, delay.number});
      }
    }
  }
  PlainVector<PathTime> times;
  for (const TimelineWindow& culprit : parts_) {
    prefetch_after(culprit);
    home.path_end.offer(culprit.path_end(order_.horizon));
    if (order_.is_replay) home.all_ends.push_back(culprit.known_end(order_.horizon));
    for (std::size_t index = 0; index < culprit.notices.size(); ++index) {
      const Notice& notice = culprit.notices[index];
      const auto answer = [&](Delay delay, const PlainVector<PathTime>& all, const SyncCall& sync) {
        weigh(delay, {all.begin() + delay.first_time, all.begin() + delay.end_time}, sync, culprit,
              culprit.notice_spans[index], profile_, home.times);
        home.delays.push_back(delay);
      };
      if (const TimelineWindow* waiter = find(notice.waiter)) {
        times.clear();
        answer(describe_waiter(*waiter, notice.number, times), times,
               waiter->sync_call(waiter->wait_spans[notice.number]));
      } else if (const Place* place = mailed.find(key_of(notice.waiter, notice.number))) {
        answer(place->mail->delays[place->index], place->mail->times, place->mail->sync_calls[place->index]);
      }
    }
  }
  for (TimelineWindow& part : parts_) part.release();
}

void Window::send_legs(Mails in, Mails out) {
  if (own_ != order_.home) return;
  if (carryover_.root_causes.roots.empty()) carryover_.root_causes.locations = Locations(ranks());
  Sweep sweep(in, carryover_.root_causes, Grid(ranks()));
  sweep.book_costs(ledger_);
  const auto send = [&](const Leg& leg) { out[owner_of(leg.location)].legs.push_back(leg); };
  if (order_.is_replay) {
    const std::vector<Branch> fates = sweep.grow(carryover_.forest, order_.horizon == JobTime::max(), send);
    for (WindowMail& mail : out) mail.fates = fates;
  } else {
    sweep.walk_critical_path(send);
  }
  out[raw(order_.next_home)].root_causes = std::exchange(carryover_.root_causes, {});
  out[raw(order_.next_home)].forest = std::exchange(carryover_.forest, {});
}

void Window::book_legs(Mails in) {
  WindowMail& mail = in[raw(order_.home)];
  if (mail.root_causes) carryover_ = {std::move(*mail.root_causes), std::move(mail.forest), std::move(carryover_.held)};
  const auto fate_of = [&](Branch branch) { return branch == kChosenBranch ? branch : mail.fates[branch]; };
  const auto hold = [&](Branch fate, Location location, SiteId site, double time) {
    if (fate != kNoBranch) carryover_.held[{fate, location, site}] += time;
  };
  for (const auto& [key, time] : std::exchange(carryover_.held, {})) {
    const auto [branch, location, site] = key;
    hold(fate_of(branch), location, site, time);
  }
  std::vector<PlainVector<Leg>> legs(parts_.size() + 1);
  for (std::size_t index = mail.legs.size(); index-- > 0;)
    legs[place_of(mail.legs[index].location)].push_back(mail.legs[index]);
  for (const TimelineWindow& part : parts_) {
    prefetch_after(part);
    std::pair<Branch, int> gathered{kNoBranch, 1};  // what the profile holds: its branch and sign
    const auto gather_for = [&](std::pair<Branch, int> next) {
      if (next == gathered) return;
      profile_.drain([&](Timeline::PathNumber path, double time) {
        hold(gathered.first, part.location, part.timeline->site(path), gathered.second * time);
      });
      gathered = next;
    };
    for (const Leg& leg : legs[place_of(part.location)]) {
      if (fate_of(leg.branch) == kNoBranch) continue;
      gather_for({fate_of(leg.branch), leg.from <= leg.to ? 1 : -1});
      const auto [from, to] = std::minmax(leg.from, leg.to);
      profile_.add_between(*part.timeline, from, to);
      for (const SendWaits::Entry& wait : part.send_waits.overlapping(from, to))
        profile_.add(wait.call, nanoseconds(std::min(wait.end, to) - std::max(wait.begin, from)));
    }
    gather_for({kNoBranch, 1});
    part.timeline->trim(order_.horizon, steps_kept(ranks()), ledger_);
  }
  std::erase_if(carryover_.held, [&](const auto& entry) {
    const auto [branch, location, site] = entry.first;
    if (branch == kChosenBranch)
      ledger_.book(Metric::kCriticalPath, rank_of(location), site, Duration{std::llround(entry.second)});
    return branch == kChosenBranch;
  });
}

}  // namespace waitline
