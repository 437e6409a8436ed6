#include "agg/findings/steadiness.hpp"

#include <optional>

namespace waitline {
namespace {

/// A steady culprit waits at most this share of what the others do, for one origin or for all.
constexpr double kSteadyInOrigin = 0.3;
constexpr double kSteadyInAll = 0.4;
/// Fewer intervals may hold a single delay, which cannot tell.
constexpr int kIntervalsThatTell = 3;

/// One culprit in one origin.
struct Spree {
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
  double brief = 0;  // in sprees that cannot tell
};

class Waiting {
 public:
  explicit Waiting(const Evidence& evidence) : stride_(Grid(evidence.ranks).stride()) {
    for (const Effect& effect : evidence.effects) {
      if (is_own_loss(effect.path) || effect.path == kNoSite) continue;
      for (const SiteId origin : {effect.path, kNoSite}) {
        Moments& moments = moments_[key(origin, effect.interval, kNoRank)];
        double& own = times_[key(origin, effect.interval, effect.waiter)];
        moments.sum += effect.time;
        moments.squares += effect.time * (2 * own + effect.time);
        own += effect.time;
      }
    }
  }

  /// A rank's waiting over that of a typical waiter. kNoSite stands for all origins.
  [[nodiscard]] double share_of(WorldRank rank, SiteId origin, Interval first, Interval last) const {
    double own = 0;
    double typical = 0;
    for (Interval interval = first; interval <= last; interval += stride_) {
      const Moments* moments = moments_.find(key(origin, interval, kNoRank));
      if (moments == nullptr || moments->sum <= 0) continue;
      typical += moments->squares / moments->sum;
      if (const double* time = times_.find(key(origin, interval, rank))) own += *time;
    }
    return typical > 0 ? own / typical : 0;
  }

  static std::uint64_t key(SiteId origin, Interval interval, WorldRank rank) {
    return combine(raw(origin), static_cast<std::uint64_t>(interval) << 32U | raw(rank));
  }

 private:
  struct Moments {
    double sum = 0;
    double squares = 0;
  };

  Interval stride_;
  FlatMap<double> times_;
  FlatMap<Moments> moments_;
};

}  // namespace

std::vector<bool> find_steady(const Evidence& evidence) {
  const auto each_loss = [&](auto visit) {
    for (const Loss& loss : evidence.losses) {
      if (loss.culprit == kNoRank || is_own_loss(loss.origin)) continue;
      for (const SiteId origin : {loss.origin, kNoSite}) visit(loss, origin);
    }
  };
  FlatMap<double> by_interval;
  FlatMap<Spree> sprees;
  FlatMap<Origin> origins;
  const auto spree_of = [&](const Loss& loss, SiteId origin) -> Spree& {
    return sprees[Waiting::key(origin, 0, loss.culprit)];
  };
  each_loss([&](const Loss& loss, SiteId origin) {
    Spree& spree = spree_of(loss, origin);
    spree.time += loss.time;
    spree.peak = std::max(spree.peak, by_interval[Waiting::key(origin, loss.interval, loss.culprit)] += loss.time);
    Origin& all = origins[raw(origin)];
    all = {std::min(all.first, loss.interval), loss.interval};
  });
  // Noise before and after must not stretch a spree.
  each_loss([&](const Loss& loss, SiteId origin) {
    Spree& spree = spree_of(loss, origin);
    if (std::exchange(by_interval[Waiting::key(origin, loss.interval, loss.culprit)], -1) < 0.2 * spree.peak) return;
    if (spree.intervals++ == 0) spree.first = loss.interval;
    spree.last = loss.interval;
  });
  each_loss([&](const Loss& loss, SiteId origin) {
    const Spree& spree = spree_of(loss, origin);
    if (spree.intervals < kIntervalsThatTell) origins[raw(origin)].brief += loss.time;
  });

  const Waiting waiting(evidence);
  const auto waits_little = [&](const Loss& loss, SiteId origin, double most) {
    Spree& spree = spree_of(loss, origin);
    if (spree.waits_little) return *spree.waits_little;
    const Origin& all = origins[raw(origin)];
    const bool tells = spree.intervals >= kIntervalsThatTell || spree.time > 0.6 * all.brief;
    const double share =
        waiting.share_of(loss.culprit, origin, tells ? spree.first : all.first, tells ? spree.last : all.last);
    return spree.waits_little.emplace(share < most);
  };
  std::vector<bool> steady;
  for (const Loss& loss : evidence.losses) {
    steady.push_back(loss.culprit != kNoRank && !is_own_loss(loss.origin) &&
                     (waits_little(loss, loss.origin, kSteadyInOrigin) || waits_little(loss, kNoSite, kSteadyInAll)));
  }
  return steady;
}

}  // namespace waitline
