#include "agg/blame/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

#include "agg/blame/send_waits.hpp"

namespace waitline {
namespace {

/// Of a culprit's waits in between, the largest of the last so many stands for all.
constexpr std::uint32_t kWaitsCompared = 16;
/// Effects name any culprit in a job of this size, and in a larger one those with this share of a window's costs.
constexpr std::size_t kAllNamed = 16;
constexpr double kNamedShare = 0.1;
/// A long delay takes several windows to reach all ranks, and the short waits in between must not make its cause
/// forgotten.
constexpr float kRootFades = 0.7F;

}  // namespace

Sweep::Sweep(std::span<WindowMail> mails, RootCauses& root_causes, Grid grid) : root_causes_(root_causes), grid_(grid) {
  for (WindowMail& mail : mails) {
    path_end_.offer(mail.path_end);
    all_ends_.insert(all_ends_.end(), mail.all_ends.begin(), mail.all_ends.end());
    if (delays_.empty()) {
      delays_ = std::move(mail.delays);
      times_ = std::move(mail.times);
      continue;
    }
    for (Delay& delay : mail.delays) {
      delay.first_time += static_cast<std::uint32_t>(times_.size());
      delay.end_time += static_cast<std::uint32_t>(times_.size());
    }
    delays_.append(std::exchange(mail.delays, {}));
    times_.append(std::exchange(mail.times, {}));
  }
  for (const Delay& delay : delays_) {
    root_causes_.locations.add(delay.waiter);
    root_causes_.locations.add(delay.wait.culprit);
  }
  std::erase_if(all_ends_, [](const PathEnd& end) { return end.location == kNoLocation; });
  for (const PathEnd& end : all_ends_) root_causes_.locations.add(end.location);
  if (path_end_.location != kNoLocation) root_causes_.locations.add(path_end_.location);
  root_causes_.roots.resize(root_causes_.locations.size());
  first_place_.resize(root_causes_.roots.size() + 1);
  for (const Delay& delay : delays_) ++first_place_[index_of(delay.waiter) + 1];
  std::partial_sum(first_place_.begin(), first_place_.end(), first_place_.begin());
  by_place_.resize(delays_.size());
  for (std::uint32_t index = 0; index < delays_.size(); ++index)
    by_place_[first_place_[index_of(delays_[index].waiter)] + delays_[index].number] = index;
}

void Sweep::charge(const Delay& delay, SiteId path, Location culprit, double direct, double indirect, double net) {
  const Interval interval = grid_.of(delay.wait.end());
  const Interval began = grid_.of(delay.wait.begin);
  Cost& cost = costs_[raw(path) + (static_cast<std::uint64_t>(interval) << 32U | raw(culprit))];
  if (cost.blame.time == 0) cost.blame = {interval, began, path, culprit};
  cost.blame.began = std::min(cost.blame.began, began);
  cost.blame.time += net;
  cost.blame.in_turn += delay.in_turn ? net : 0;
  cost.direct += direct;
  cost.indirect += indirect;
}

std::vector<std::uint32_t> Sweep::pass_costs() {
  // A wait passes the same factor to a whole range of its culprit's waits. So each location's waits are taken from last
  // to first with a running factor, and a range only changes that at its two ends.
  struct Boundary {
    double change = 0;
    double net_change = 0;
    std::uint32_t awaited = 0;  // ranges that end here, and whose factor is not known yet
  };
  struct Progress {
    std::uint32_t end = 0;
    double factor = 0;
    double net_factor = 0;
  };
  const auto locations = static_cast<std::uint32_t>(root_causes_.roots.size());
  std::vector<Boundary> boundaries(delays_.size());
  for (const Delay& delay : delays_) {
    if (delay.first_wait < delay.end_wait)
      ++boundaries[first_place_[index_of(delay.wait.culprit)] + delay.end_wait - 1].awaited;
  }
  std::vector<Progress> progress;
  for (std::uint32_t location = 0; location < locations; ++location) progress.push_back({first_place_[location + 1]});
  std::vector<std::uint32_t> ready(locations);
  std::iota(ready.begin(), ready.end(), 0);
  std::vector<std::uint32_t> order;
  order.reserve(delays_.size());

  const auto settle = [&](std::uint32_t location) {
    const std::uint32_t place = --progress[location].end;
    const Delay& delay = at(place);
    order.push_back(place);
    progress[location].factor += boundaries[place].change;
    progress[location].net_factor += boundaries[place].net_change;
    const double length = nanoseconds(delay.wait.length);
    const double net_owed = std::max(progress[location].net_factor, 0.0) * length;
    const double unexplained =
        delay.net_total > 0 ? length - double{delay.net_share} * delay.net_total : length + net_owed;
    if (unexplained > 1e-3 * length && info(delay.wait.metric).group != MetricGroup::kEdge)
      charge(delay, kNoSite, kNoLocation, 0, 0, unexplained);
    const double owed_share = delay.total > 0 ? std::max(progress[location].factor, 0.0) * length / delay.total : 0;
    const double factor = delay.direct_share + owed_share;
    const double net_factor = delay.net_total > 0 ? delay.net_share + net_owed / delay.net_total : 0;
    for (std::uint32_t index = delay.first_time; index < delay.end_time; ++index) {
      const auto [path, time] = times_[index];
      const bool is_work = !delay.ends_with_sends || index + 1 < delay.end_time;
      charge(delay, path, delay.wait.culprit, delay.direct_share * time, owed_share * time,
             is_work ? net_factor * delay.net_scale * time : 0);
    }
    const std::uint32_t culprit = index_of(delay.wait.culprit);
    if (const Root& root = root_causes_.roots[culprit]; delay.earlier_waiting > 0) {
      charge(delay, root.path, root.path != kNoSite ? root.location : kNoLocation, 0, factor * delay.earlier_waiting,
             net_factor * delay.net_earlier_waiting);
    }

    const std::uint32_t first = first_place_[culprit] + delay.first_wait;
    const std::uint32_t end = first_place_[culprit] + delay.end_wait;
    if (first == end) return;
    if (--boundaries[end - 1].awaited == 0 && end == progress[culprit].end) ready.push_back(culprit);
    if (first >= progress[culprit].end) return;
    const std::uint32_t last = std::min(end, progress[culprit].end) - 1;
    boundaries[last].change += factor;
    if (delay.first_wait > 0) boundaries[first - 1].change -= factor;
    const std::uint32_t net_first = first_place_[culprit] + delay.net_first_wait;
    if (net_first > last) return;
    boundaries[last].net_change += net_factor;
    boundaries[net_first].net_change -= net_factor * (1 - delay.net_first_share);
    if (delay.net_first_wait > 0) boundaries[net_first - 1].net_change -= net_factor * delay.net_first_share;
  };
  const auto has_more = [&](std::uint32_t location) { return progress[location].end > first_place_[location]; };
  for (std::uint32_t stuck = 0; order.size() < delays_.size();) {
    if (ready.empty()) {
      // Only clocks that break causality can make the waits form a circle.
      while (!has_more(stuck)) stuck = (stuck + 1) % locations;
      settle(stuck);
      ready.push_back(std::exchange(stuck, (stuck + 1) % locations));
    }
    const std::uint32_t location = ready.back();
    ready.pop_back();
    while (has_more(location) && boundaries[progress[location].end - 1].awaited == 0) settle(location);
  }
  return order;
}

Sweep::Roots Sweep::roots_of(const Delay& delay, const std::vector<Roots>& known) const {
  Roots roots{};
  const auto offer = [&](Root root, double weight) {
    root.share *= static_cast<float>(weight);
    auto* place = std::find_if(roots.begin(), roots.end() - 1, [&](const Root& known_root) {
      return known_root.path == root.path && known_root.location == root.location;
    });
    if (place->path == root.path && place->location == root.location) {
      place->share += root.share;
    } else if (root.share > place->share) {
      *place = root;
    }
    for (; place != roots.begin() && place->share > place[-1].share; --place) std::swap(*place, place[-1]);
  };

  double waiting = delay.net_total - delay.net_earlier_waiting;
  for (std::uint32_t index = delay.first_time; index + (delay.ends_with_sends ? 1 : 0) < delay.end_time; ++index) {
    const double time = delay.net_scale * times_[index].time;
    offer({times_[index].path, delay.wait.culprit, 1}, time);
    waiting -= time;
  }
  offer(root_causes_.roots[index_of(delay.wait.culprit)], delay.net_earlier_waiting);
  if (delay.net_first_wait < delay.end_wait) {
    const std::uint32_t end = first_place_[index_of(delay.wait.culprit)] + delay.end_wait;
    const std::uint32_t first = end - (delay.end_wait - delay.net_first_wait);
    const auto length_at = [&](std::uint32_t place) {
      return nanoseconds(at(place).wait.length) * (place == first ? delay.net_first_share : 1);
    };
    std::uint32_t largest = end - 1;
    for (std::uint32_t place = end - std::min(end - first, kWaitsCompared); place < end - 1; ++place) {
      if (length_at(place) > length_at(largest)) largest = place;
    }
    for (const Root& root : known[largest]) offer(root, std::max(waiting, 0.0));
  }
  if (const float sum = roots[0].share + roots[1].share + roots[2].share; sum > 0) {
    for (Root& root : roots) root.share /= sum;
  }
  return roots;
}

void Sweep::book_costs(Ledger& ledger) {
  const std::vector<std::uint32_t> order = pass_costs();
  costs_.for_each([&](std::uint64_t, const Cost& cost) {
    const Blame& blame = cost.blame;
    if (blame.time > 0) ledger.table.blame.push_back(blame);
    if (blame.culprit == kNoLocation) return;
    ledger.book(Metric::kDelayDirect, rank_of(blame.culprit), blame.path, TimeSum{std::round(cost.direct)});
    ledger.book(Metric::kDelayIndirect, rank_of(blame.culprit), blame.path, TimeSum{std::round(cost.indirect)});
  });
  book_effects(order, ledger.table);
}

void Sweep::book_effects(const std::vector<std::uint32_t>& order, BlameTable& table) {
  std::vector<double> caused(root_causes_.roots.size());
  costs_.for_each([&](std::uint64_t, const Cost& cost) {
    if (cost.blame.culprit != kNoLocation) caused[index_of(cost.blame.culprit)] += cost.blame.time;
  });
  const double least_named = caused.size() <= kAllNamed ? 0 : kNamedShare * std::reduce(caused.begin(), caused.end());

  std::vector<Roots> roots(delays_.size());
  DenseMap<Effect> effects;
  for (auto place = order.rbegin(); place != order.rend(); ++place) {
    const Delay& delay = at(*place);
    const Interval interval = grid_.of(delay.wait.end());
    const WorldRank waiter = rank_of(delay.waiter);
    const std::uint64_t where =
        raw(delay.site) + (static_cast<std::uint64_t>(interval) << 32U | raw(waiter) << 6U | raw(delay.wait.metric));
    const auto length = static_cast<float>(delay.wait.length.count());
    const auto add = [&](SiteId path, WorldRank culprit, float share) {
      Effect& effect = effects[where + (raw(path) + raw(culprit)) * 0x9e3779b97f4a7c15ULL];
      effect = {interval,         path, delay.site, culprit, waiter, effect.time + share * length, effect.waits + share,
                delay.wait.metric};
    };
    const float explained = delay.net_share * delay.net_total / length;
    if (explained < 0.99F) add(kNoSite, kNoRank, 1 - explained);
    for (const Root& root : roots[*place] = roots_of(delay, roots)) {
      if (root.share < 0.01F) break;
      add(root.path, caused[index_of(root.location)] >= least_named ? rank_of(root.location) : kNoRank,
          root.share * explained);
    }
  }
  effects.for_each([&](std::uint64_t, const Effect& effect) { table.effects.push_back(effect); });

  for (std::size_t location = 0; location < root_causes_.roots.size(); ++location) {
    Root& root = root_causes_.roots[location];
    root.weight *= kRootFades;
    for (std::uint32_t place = first_place_[location]; place < first_place_[location + 1]; ++place) {
      const auto length = static_cast<float>(at(place).wait.length.count());
      if (length >= root.weight) root = {roots[place][0].path, roots[place][0].location, 1, length};
    }
  }
}

std::uint32_t Sweep::end_of_waits(Location location, std::uint32_t end, JobTime time) const {
  while (end > first_place_[index_of(location)] &&
         (at(end - 1).wait.end() > time || is_send_wait(at(end - 1).wait.metric)))
    --end;
  return end;
}

void Sweep::walk_critical_path(const std::function<void(const Leg&)>& take) {
  if (path_end_.location == kNoLocation) return;
  const JobTime booked = std::exchange(root_causes_.path_booked, std::max(root_causes_.path_booked, path_end_.time));
  std::vector<std::uint32_t> ends(first_place_.begin() + 1, first_place_.end());
  Location location = path_end_.location;
  for (JobTime time = path_end_.time; time > booked;) {
    std::uint32_t& end = ends[index_of(location)];
    end = end_of_waits(location, end, time);
    if (end == first_place_[index_of(location)]) return take({location, booked, time});
    const Wait& wait = at(--end).wait;
    take({location, std::max(wait.end(), booked), time});
    location = wait.culprit;
    time = wait.culprit_entered;
  }
}

std::vector<Branch> Sweep::grow(PathForest& forest, bool is_last, const std::function<void(const Leg&)>& take) {
  // Walkers go back in time together. One arrives on a location, and leaves it at its next wait.
  using Move = std::tuple<JobTime, bool, Location, Branch>;
  std::priority_queue<Move> moves;
  const std::size_t locations = root_causes_.roots.size();
  forest.tips.resize(locations);
  std::vector<PathForest::Tip> new_tips(locations);
  std::vector<PathForest::Tip> walkers(locations);
  for (const PathEnd& end : is_last ? std::vector{path_end_} : all_ends_) {
    if (end.location == kNoLocation) continue;
    new_tips[index_of(end.location)] = {forest.add_branch(), end.time};
    moves.emplace(end.time, true, end.location, new_tips[index_of(end.location)].branch);
  }
  for (std::vector<std::uint32_t> ends(first_place_.begin() + 1, first_place_.end()); !moves.empty();) {
    const auto [time, arrives, location, branch] = moves.top();
    moves.pop();
    PathForest::Tip& walker = walkers[index_of(location)];
    std::uint32_t& end = ends[index_of(location)];
    if (!arrives) {
      const Wait& wait = at(--end).wait;
      take({location, time, walker.time, walker.branch});
      moves.emplace(wait.culprit_entered, true, wait.culprit, std::exchange(walker, {}).branch);
    } else if (walker.branch != kNoBranch) {
      const Branch joined = forest.add_branch();
      forest.earlier[branch] = forest.earlier[walker.branch] = joined;
      take({location, time, walker.time, walker.branch});
      walker = {joined, time};
    } else {
      walker = {branch, time};
      end = end_of_waits(location, end, time);
      if (end > first_place_[index_of(location)]) moves.emplace(at(end - 1).wait.end(), false, location, kNoBranch);
    }
  }
  for (std::uint32_t location = 0; location < locations; ++location) {
    if (walkers[location].branch == kNoBranch) continue;
    take({root_causes_.locations.at(location), forest.tips[location].time, walkers[location].time,
          walkers[location].branch});
    forest.earlier[walkers[location].branch] = forest.tips[location].branch;
  }
  if (is_last)
    return forest.choose(path_end_.location == kNoLocation ? kNoBranch : new_tips[index_of(path_end_.location)].branch);
  forest.tips = std::move(new_tips);
  return forest.prune();
}

}  // namespace waitline
