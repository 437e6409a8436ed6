// One aggregator's part in blaming a window's waits, after Böhme, Geimer, Wolf and Arnold (ICPP 2010).
//
// The owners of a wait's two locations work out its delay. Following costs through chains of waits would take one
// exchange for each link, so the delays go to the window's home instead, which changes from window to window.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <tuple>

#include "agg/blame/profile.hpp"
#include "agg/blame/timeline_window.hpp"
#include "core/plan.hpp"

namespace waitline {

/// What an aggregator keeps from one window for the next.
struct WindowCarryover {
  /// One location's time in one call path, on a branch that may yet be part of the critical path.
  using Held = std::map<std::tuple<Branch, Location, SiteId>, double>;

  RootCauses root_causes;  // these two are on the next home only
  PathForest forest;
  Held held;
};

class Window {
 public:
  /// By aggregator, what it sent in the last round or gets in this one.
  using Mails = std::span<WindowMail>;
  static constexpr int kRounds = 4;

  Window(const WindowOrder& order, const Plan& plan, AggregatorRank own, Ledger& ledger, WindowCarryover& carryover);

  void add(Timeline& timeline);
  /// Round 0 takes no mail, and round kRounds sends none.
  void play_round(int round, Mails in, Mails out);

 private:
  [[nodiscard]] std::uint32_t ranks() const { return static_cast<std::uint32_t>(plan_.owners.size()); }
  [[nodiscard]] std::uint32_t owner_of(Location location) const { return raw(plan_.owner(rank_of(location))); }
  /// 0 for one that is not here.
  [[nodiscard]] std::uint32_t place_of(Location location) const;
  [[nodiscard]] TimelineWindow* find(Location location);
  /// Of a large job, no location is still in the cache when the next round comes to it.
  void prefetch_after(const TimelineWindow& part) const;
  void send_notices(Mails out);
  void send_waiters(Mails in, Mails out);
  void send_delays(Mails in, WindowMail& home);
  void send_legs(Mails in, Mails out);
  void book_legs(Mails in);
  Delay describe_waiter(const TimelineWindow& waiter, std::uint32_t number, PlainVector<PathTime>& times);

  WindowOrder order_;
  const Plan& plan_;
  AggregatorRank own_;
  Ledger& ledger_;
  WindowCarryover& carryover_;
  std::vector<TimelineWindow> parts_;
  Locations locations_;
  std::vector<std::uint32_t> places_;  // by location: its place in `parts_`, plus 1
  Profile profile_;
};

}  // namespace waitline
