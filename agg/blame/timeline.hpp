// What one location did since the last window, and a little before: its calls, the paths between them, and
// the points at which it synchronised with others.
#pragma once

#include "agg/ledger.hpp"

namespace waitline {

class Timeline {
 public:
  /// Numbers its call paths. Path 0 is unknown: a gap, or one path too many.
  using PathNumber = std::uint16_t;

  /// The time outside MPI before a call, and the call. A change of region is a call that takes no time.
  struct Step {
    JobTime enter{};
    JobTime exit{};
    float wait = 0;  // nanoseconds, from `enter` on; known once a window has passed it
    PathNumber before = 0;
    PathNumber call = 0;
  };

  /// The last meeting on a communicator. Steps count from its first, plus 1.
  struct LastMeeting {
    std::uint64_t comm = 0;
    std::uint64_t step = 0;
  };

  /// How far the latest period's excerpt has got.
  struct ExcerptProgress {
    Period period = 0;
    std::uint32_t steps = 0;
    JobTime cut = JobTime::max();
  };

  explicit Timeline(Location of) : location(of) {}

  /// Takes the last event of each call.
  void add(const Event& event, Ledger& ledger) {
    const std::uint64_t key = raw(whereabouts_.origin()) * 3 + raw(event.site);
    const Turn* known = turns_.find(key);
    Turn turn = known != nullptr ? *known : learn(key, event, ledger);
    if (interrupted_) [[unlikely]]
      turn.before = resume(event);
    const JobTime enter = std::max(event.enter, last_exit_);
    Path& before = paths_[turn.before];
    before.time += enter - last_exit_;
    if (requests_open_) before.overlap += enter - last_exit_;
    last_exit_ = std::max(enter, event.exit);
    steps.push_back({enter, last_exit_, 0, turn.before, turn.call});
    requests_open_ = event.has(kRequestsOpen);
    whereabouts_.pass(event);
    if (event.role >= Role::kInit) [[unlikely]]
      (event.role == Role::kInit ? initialised : finalized) = event.role == Role::kInit ? last_exit_ : enter;
  }

  void prefetch() const {
    turns_.prefetch();
    prefetch_start(paths_.data(), paths_.size());
    __builtin_prefetch(steps.end());
    __builtin_prefetch(waits.end());
  }

  void prefetch_for_window() const {
    constexpr std::size_t kLatestSteps = 32;
    const std::size_t count = std::min(steps.size(), kLatestSteps);
    prefetch_start(steps.end() - count, count);
    prefetch_start(paths_.data(), paths_.size());
    last_exchange.prefetch();
  }

  void note_gap() { interrupted_ = true; }
  /// Books the time outside MPI, and forgets all but the last `kept` steps before the horizon.
  void trim(JobTime horizon, std::size_t kept, Ledger& ledger);

  [[nodiscard]] std::size_t path_count() const { return paths_.size(); }
  [[nodiscard]] SiteId site(PathNumber path) const { return paths_[path].site; }
  [[nodiscard]] const PathNumber* find(SiteId site) const { return numbers_.find(raw(site)); }
  /// When the time outside MPI before this step began.
  [[nodiscard]] JobTime start_of(std::size_t step) const { return step == 0 ? start_ : steps[step - 1].exit; }
  [[nodiscard]] double forgotten_time(std::size_t path) const { return paths_[path].forgotten; }
  /// Whether the last visit to a path outside MPI, up to this step, was not much longer than those before it.
  [[nodiscard]] bool took_as_usual(SiteId path, std::size_t step) const;
  /// When the last wait in a few steps before `end`, from `first` on, ended. JobTime{} if there is none.
  [[nodiscard]] JobTime last_release(std::size_t first, std::size_t end) const;
  /// How many steps were entered by this time. The search is quick if there are about `guess`.
  [[nodiscard]] std::size_t entered_by(JobTime time, std::size_t guess) const;

  Location location;
  PlainVector<Step> steps;
  std::uint64_t forgotten = 0;  // steps
  // Those since a meeting of all ranks are kept as sums, so that ranks that meet rarely can still be compared.
  std::uint64_t summed_from = 0;
  double forgotten_waiting = 0;
  PlainVector<Wait> waits;  // these four are for windows to come, in no order
  PlainVector<Meeting> meetings;
  PlainVector<Dependency> dependencies;
  PlainVector<SlowTransfer> transfers;
  FlatMap<std::uint64_t> last_exchange;    // by peer: the step in which one last waited for the other
  std::vector<LastMeeting> last_meetings;  // the latest first
  JobTime initialised = JobTime::min();
  JobTime finalized = JobTime::max();
  JobTime charted = JobTime::min();   // the history has its time up to here
  JobTime surveyed = JobTime::min();  // and the blame table its steps
  ExcerptProgress excerpt;

 private:
  friend struct StateMap;

  struct Path {
    SiteId site = kNoSite;
    Duration time{};  // outside MPI, since the last window
    Duration overlap{};
    double forgotten = 0;
  };

  struct Turn {
    PathNumber before = 0;
    PathNumber call = 0;
  };

  Turn learn(std::uint64_t key, const Event& event, Ledger& ledger);
  PathNumber number(SiteId site);
  PathNumber resume(const Event& event);
  void sum_up(std::size_t count);
  void drop_unused_paths();

  std::vector<Path> paths_{1};
  FlatMap<PathNumber> numbers_;  // by site
  FlatMap<Turn> turns_;          // by origin and next site, so that a call costs one look-up
  Whereabouts whereabouts_;
  JobTime start_{};
  JobTime last_exit_{};
  bool requests_open_ = false;
  bool interrupted_ = true;
};

}  // namespace waitline
