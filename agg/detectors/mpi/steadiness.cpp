#include "agg/detectors/mpi/steadiness.hpp"

#include <optional>

#include "agg/detectors/thresholds.hpp"

namespace waitline {
namespace {

/// The delays of one culprit in one origin.
struct Episode {
  double time = 0;
  double peak = 0;  // in one interval
  Interval first = 0;
  Interval last = 0;
  int intervals = 0;
  std::optional<bool> waits_little;
};

struct Origin {
  Interval first = std::numeric_limits<Interval>::max();
  Interval last = 0;
  double brief = 0;  // the time in episodes that are too short to tell
};

/// Those that have rows. In a damaged archive, they may lie months apart.
class Intervals {
 public:
  explicit Intervals(const auto& rows) {
    for (const auto& row : rows) {
      if (all_.empty() || row.interval != all_.back()) all_.push_back(row.interval);
    }
  }

  [[nodiscard]] std::span<const Interval> between(Interval first, Interval last) const {
    return {std::ranges::lower_bound(all_, first), std::ranges::upper_bound(all_, last)};
  }

 private:
  std::vector<Interval> all_;  // sorted, as the rows are
};

class Waiting {
 public:
  explicit Waiting(const Evidence& evidence) : intervals_(evidence.waits) {
    for (const WaitState& wait : evidence.waits) {
      if (wait.origin == kNoSite) continue;
      for (const SiteId origin : {wait.origin, kNoSite}) {
        Moments& moments = moments_[key(origin, wait.interval, kNoRank)];
        double& own = times_[key(origin, wait.interval, wait.waiter)];
        moments.sum += wait.time;
        moments.squares += wait.time * (2 * own + wait.time);
        moments.origin = origin;
        own += wait.time;
        Totals& totals = totals_[raw(origin)];
        double& own_in_all = times_[key(origin, kAllIntervals, wait.waiter)];
        totals.sum += wait.time;
        totals.squares += wait.time * (2 * own_in_all + wait.time);
        own_in_all += wait.time;
      }
    }
    moments_.for_each([&](std::uint64_t, const Moments& moments) {
      if (moments.sum > 0) totals_[raw(moments.origin)].typical_by_interval += moments.squares / moments.sum;
    });
  }

  /// What a typical waiter has waited in all the evidence.
  [[nodiscard]] double typical_in(SiteId origin) const {
    const Totals* totals = totals_.find(raw(origin));
    return totals != nullptr && totals->sum > 0 ? totals->squares / totals->sum : 0;
  }

  /// A rank's waiting, divided by that of a typical waiter. kNoSite stands for all origins.
  [[nodiscard]] double share_of(WorldRank rank, SiteId origin, Interval first, Interval last) const {
    double own = 0;
    double typical = 0;
    for (const Interval interval : intervals_.between(first, last)) {
      const Moments* moments = moments_.find(key(origin, interval, kNoRank));
      if (moments == nullptr || moments->sum <= 0) continue;
      typical += moments->squares / moments->sum;
      if (const double* time = times_.find(key(origin, interval, rank))) own += *time;
    }
    if (typical <= 0) return 0;
    // Where a delay spreads as a wave, other ranks wait in each interval, and none is typical in all of them.
    return own /
           (first == last ? typical : typical * typical_in(origin) / totals_.find(raw(origin))->typical_by_interval);
  }

  static std::uint64_t key(SiteId origin, Interval interval, WorldRank rank) {
    return combine(raw(origin), static_cast<std::uint64_t>(interval) << 32U | raw(rank));
  }

 private:
  struct Moments {
    double sum = 0;
    double squares = 0;
    SiteId origin{};
  };
  struct Totals {
    double sum = 0;
    double squares = 0;
    double typical_by_interval = 0;
  };
  static constexpr Interval kAllIntervals = -1;

  Intervals intervals_;
  FlatMap<double> times_;
  FlatMap<Moments> moments_;
  FlatMap<Totals> totals_;
};

/// By how much each rank's work in an origin exceeds the mean of the ranks that have any.
class ExtraWork {
 public:
  explicit ExtraWork(const Evidence& evidence) {
    for (const RankTime& row : evidence.work) {
      double& own = own_[Waiting::key(row.path, 0, row.rank)];
      workers_.add(row.path, own == 0 ? 1 : 0);
      own += row.time;
      all_.add(row.path, row.time);
    }
  }

  [[nodiscard]] double of(WorldRank rank, SiteId origin) const {
    const double* own = own_.find(Waiting::key(origin, 0, rank));
    return own != nullptr && workers_.of(origin) >= kRanksForMeanWork ? *own - all_.of(origin) / workers_.of(origin)
                                                                      : 0;
  }

 private:
  FlatMap<double> own_;
  Weights<SiteId> all_;
  Weights<SiteId> workers_;
};

}  // namespace

std::vector<bool> find_steady(const Evidence& evidence) {
  const auto each_loss = [&](auto visit) {
    for (const Loss& loss : evidence.losses) {
      if (!loss.blames_a_rank_in_mpi()) continue;
      for (const SiteId origin : {loss.origin, kNoSite}) visit(loss, origin);
    }
  };
  FlatMap<double> by_interval;
  FlatMap<Episode> episodes;
  FlatMap<Origin> origins;
  const auto episode_of = [&](const Loss& loss, SiteId origin) -> Episode& {
    return episodes[Waiting::key(origin, 0, loss.culprit)];
  };
  each_loss([&](const Loss& loss, SiteId origin) {
    Episode& episode = episode_of(loss, origin);
    episode.time += loss.time;
    episode.peak = std::max(episode.peak, by_interval[Waiting::key(origin, loss.interval, loss.culprit)] += loss.time);
    by_interval[Waiting::key(origin, loss.interval, kNoRank)] += loss.time;
    Origin& all = origins[raw(origin)];
    all = {std::min(all.first, loss.interval), loss.interval};
  });
  // Noise before and after must not stretch an episode.
  each_loss([&](const Loss& loss, SiteId origin) {
    Episode& episode = episode_of(loss, origin);
    if (std::exchange(by_interval[Waiting::key(origin, loss.interval, loss.culprit)], -1) < kEpisodeEdge * episode.peak)
      return;
    if (episode.intervals++ == 0) episode.first = loss.interval;
    episode.last = loss.interval;
  });
  each_loss([&](const Loss& loss, SiteId origin) {
    const Episode& episode = episode_of(loss, origin);
    if (episode.intervals < kIntervalsThatTell) origins[raw(origin)].brief += loss.time;
  });

  const Waiting waiting(evidence);
  const Intervals intervals(evidence.losses);
  const auto waits_little = [&](const Loss& loss, SiteId origin, double most) {
    Episode& episode = episode_of(loss, origin);
    if (episode.waits_little) return *episode.waits_little;
    const Origin& all = origins[raw(origin)];
    // One delay also lasts for some intervals while it spreads from rank to rank, but then beside those of others.
    double meanwhile = 0;
    for (const Interval interval : intervals.between(episode.first, episode.last)) {
      if (const double* time = by_interval.find(Waiting::key(origin, interval, kNoRank))) meanwhile += *time;
    }
    const bool tells = episode.intervals >= kIntervalsThatTell ? episode.time > kLeadingEpisode * meanwhile
                                                               : episode.time > kDominantEpisode * all.brief;
    const double share =
        waiting.share_of(loss.culprit, origin, tells ? episode.first : all.first, tells ? episode.last : all.last);
    return episode.waits_little.emplace(share < most);
  };
  // One that is slow throughout may still wait much, where another cause pushes it out of step.
  const ExtraWork extra(evidence);
  const auto works_more = [&](const Loss& loss) {
    return extra.of(loss.culprit, loss.origin) > kExtraExplainsWaits * waiting.typical_in(loss.origin);
  };
  std::vector<bool> steady;
  for (const Loss& loss : evidence.losses) {
    steady.push_back(loss.blames_a_rank_in_mpi() && (waits_little(loss, loss.origin, kSteadyInOrigin) ||
                                                     waits_little(loss, kNoSite, kSteadyInAll) || works_more(loss)));
  }
  return steady;
}

}  // namespace waitline
