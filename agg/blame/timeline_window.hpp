// One location in one window: its waits, the waits for it, and for each how far back it last synchronised with the
// other.
#pragma once

#include "agg/blame/send_waits.hpp"
#include "agg/blame/timeline.hpp"
#include "agg/blame/window_mail.hpp"

namespace waitline {

/// Whether a wait's two locations synchronise as a pair. In a meeting all do; in a scan, none.
constexpr bool is_exchange(Metric metric) {
  return metric == Metric::kLateSender || metric == Metric::kLateReceiver || metric == Metric::kLateBroadcast ||
         metric == Metric::kEarlyReduce || metric >= Metric::kWaitIrregular;
}

struct TimelineWindow {
  /// From the time before step `from` to the entry of step `to`. With `synced`, they synchronised in the step before.
  struct Span {
    std::uint32_t from = 0;
    std::uint32_t to = 0;
    std::uint32_t first_wait = 0;
    std::uint32_t end_wait = 0;
    bool synced = false;
    bool known = false;
    bool reaches_back = false;  // through the timeline's forgotten steps, to its last meeting of all ranks
  };

  /// Takes the waits and meetings up to the horizon out of the timeline.
  TimelineWindow(Timeline& own_timeline, JobTime horizon);

  /// Once all notices are in.
  void find_spans(const FlatMap<bool>& memberships);
  void chart(JobTime horizon, std::uint32_t group, History& history) const;
  [[nodiscard]] PathEnd path_end(JobTime horizon) const;
  /// As far towards the horizon as its steps are known.
  [[nodiscard]] PathEnd known_end(JobTime horizon) const;
  [[nodiscard]] SyncCall sync_call(const Span& span) const;
  void prefetch() const {
    for (const void* list : std::initializer_list<const void*>{waits.begin(), wait_spans.begin(), waited_before.begin(),
                                                               notices.begin(), notice_spans.begin()})
      __builtin_prefetch(list);
    timeline->prefetch_for_window();
  }
  /// Frees its lists, before the home needs the memory.
  void release() { *this = TimelineWindow(timeline, std::move(send_waits)); }

  Location location;
  Timeline* timeline;
  PlainVector<Wait> waits;
  PlainVector<Span> wait_spans;
  PlainVector<Duration> waited_before;  // by wait, and one more
  PlainVector<Meeting> meetings;
  SendWaits send_waits;
  PlainVector<Notice> notices;
  PlainVector<Span> notice_spans;

 private:
  TimelineWindow(Timeline* own_timeline, SendWaits kept)
      : location(own_timeline->location), timeline(own_timeline), send_waits(std::move(kept)) {}
  void go_back(Span& span, Location other, Metric metric, const FlatMap<bool>& memberships) const;
};

}  // namespace waitline
