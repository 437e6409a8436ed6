#include "agg/blame/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

namespace waitline {
namespace {

/// Of a culprit's waits in between, the largest of the last so many stands for all.
constexpr std::uint32_t kWaitsCompared = 16;

}  // namespace

Sweep::Sweep(std::span<WindowMail> mails, Legacy& legacy) : legacy_(legacy) {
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
    legacy_.locations.add(delay.waiter);
    legacy_.locations.add(delay.wait.culprit);
  }
  std::erase_if(all_ends_, [](const PathEnd& end) { return end.location == kNoLocation; });
  for (const PathEnd& end : all_ends_) legacy_.locations.add(end.location);
  if (path_end_.location != kNoLocation) legacy_.locations.add(path_end_.location);
  legacy_.roots.resize(legacy_.locations.size());
  first_place_.resize(legacy_.roots.size() + 1);
  for (const Delay& delay : delays_) ++first_place_[index_of(delay.waiter) + 1];
  std::partial_sum(first_place_.begin(), first_place_.end(), first_place_.begin());
  by_place_.resize(delays_.size());
  for (std::uint32_t index = 0; index < delays_.size(); ++index)
    by_place_[first_place_[index_of(delays_[index].waiter)] + delays_[index].number] = index;
}

Cost& Sweep::cost(SiteId path, Location location) {
  Cost& entry = costs_[raw(path) + raw(location)];
  entry.path = path;
  entry.location = location;
  return entry;
}

std::vector<std::uint32_t> Sweep::pass_costs() {
  // A wait passes the same factor to a whole range of its culprit's waits. So each location's waits are taken from last
  // to first with a running factor, and a range only changes that at its two ends.
  struct Boundary {
    double change = 0;
    std::uint32_t awaited = 0;  // ranges that end here, and whose factor is not known yet
  };
  struct Progress {
    std::uint32_t end = 0;
    double factor = 0;
  };
  const auto locations = static_cast<std::uint32_t>(legacy_.roots.size());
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
    if (delay.total <= 0) return;
    const double owed_share = std::max(progress[location].factor, 0.0) * nanoseconds(delay.wait.length) / delay.total;
    for (const auto [path, time] : excess(delay)) {
      Cost& booked = cost(path, delay.wait.culprit);
      booked.direct += delay.direct_share * time;
      booked.indirect += owed_share * time;
    }
    const double factor = delay.direct_share + owed_share;
    const std::uint32_t culprit = index_of(delay.wait.culprit);
    if (const Root& root = legacy_.roots[culprit]; delay.earlier_waiting > 0 && root.path != kNoSite)
      cost(root.path, root.location).indirect += factor * delay.earlier_waiting;
    const std::uint32_t first = first_place_[culprit] + delay.first_wait;
    const std::uint32_t end = first_place_[culprit] + delay.end_wait;
    if (first == end) return;
    if (--boundaries[end - 1].awaited == 0 && end == progress[culprit].end) ready.push_back(culprit);
    if (first >= progress[culprit].end) return;
    boundaries[std::min(end, progress[culprit].end) - 1].change += factor;
    if (delay.first_wait > 0) boundaries[first - 1].change -= factor;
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
    Root& place = roots[0].path == root.path ? roots[0] : roots[1];
    if (place.path == root.path) {
      place = {root.path, root.share > place.share ? root.location : place.location, place.share + root.share};
    } else if (root.share > place.share) {
      place = root;
    }
    if (roots[1].share > roots[0].share) std::swap(roots[0], roots[1]);
  };
  double waiting = delay.total - delay.earlier_waiting;
  for (const auto [path, time] : excess(delay)) {
    offer({path, delay.wait.culprit, 1}, time);
    waiting -= time;
  }
  offer(legacy_.roots[index_of(delay.wait.culprit)], delay.earlier_waiting);
  if (delay.first_wait < delay.end_wait) {
    const std::uint32_t end = first_place_[index_of(delay.wait.culprit)] + delay.end_wait;
    std::uint32_t largest = end - 1;
    for (std::uint32_t place = end - std::min(delay.end_wait - delay.first_wait, kWaitsCompared); place < end - 1;
         ++place) {
      if (at(place).wait.length > at(largest).wait.length) largest = place;
    }
    for (const Root& root : known[largest]) offer(root, waiting);
  }
  if (const float sum = roots[0].share + roots[1].share; sum > 0) {
    for (Root& root : roots) root.share /= sum;
  }
  return roots;
}

void Sweep::book_costs(Ledger& ledger) {
  const std::vector<std::uint32_t> order = pass_costs();
  costs_.for_each([&](std::uint64_t, const Cost& booked) {
    ledger.book(Metric::kDelayDirect, rank_of(booked.location), booked.path, Duration{std::llround(booked.direct)});
    ledger.book(Metric::kDelayIndirect, rank_of(booked.location), booked.path, Duration{std::llround(booked.indirect)});
    ledger.costs.push_back(booked);
  });

  std::vector<Roots> roots(delays_.size());
  FlatMap<Effect> effects;
  for (auto place = order.rbegin(); place != order.rend(); ++place) {
    const Delay& delay = at(*place);
    for (const Root& root : roots[*place] = roots_of(delay, roots)) {
      if (root.share <= 0) continue;
      Effect& effect = effects[raw(root.path) * 3 + raw(delay.site) +
                               (std::uint64_t{raw(delay.waiter)} << 5U | raw(delay.wait.metric))];
      effect = {root.path,
                delay.site,
                delay.waiter,
                delay.wait.metric,
                effect.time + root.share * nanoseconds(delay.wait.length),
                effect.waits + root.share};
    }
  }
  effects.for_each([&](std::uint64_t, const Effect& effect) { ledger.effects.push_back(effect); });

  for (std::size_t location = 0; location < legacy_.roots.size(); ++location) {
    Duration longest{};
    const std::uint32_t end = first_place_[location + 1];
    for (std::uint32_t place = end - std::min(end - first_place_[location], kWaitsCompared); place < end; ++place) {
      if (at(place).wait.length < longest) continue;
      longest = at(place).wait.length;
      legacy_.roots[location] = {roots[place][0].path, roots[place][0].location, 1};
    }
  }
}

void Sweep::walk_critical_path(const std::function<void(const Leg&)>& take) {
  if (path_end_.location == kNoLocation) return;
  const JobTime booked = std::exchange(legacy_.path_booked, std::max(legacy_.path_booked, path_end_.time));
  std::vector<std::uint32_t> ends(first_place_.begin() + 1, first_place_.end());
  Location location = path_end_.location;
  for (JobTime time = path_end_.time; time > booked;) {
    std::uint32_t& end = ends[index_of(location)];
    while (end > first_place_[index_of(location)] && at(end - 1).wait.end() > time) --end;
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
  const std::size_t locations = legacy_.roots.size();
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
      while (end > first_place_[index_of(location)] && at(end - 1).wait.end() > time) --end;
      if (end > first_place_[index_of(location)]) moves.emplace(at(end - 1).wait.end(), false, location, kNoBranch);
    }
  }
  for (std::uint32_t location = 0; location < locations; ++location) {
    if (walkers[location].branch == kNoBranch) continue;
    take(
        {legacy_.locations.at(location), forest.tips[location].time, walkers[location].time, walkers[location].branch});
    forest.earlier[walkers[location].branch] = forest.tips[location].branch;
  }
  if (is_last)
    return forest.choose(path_end_.location == kNoLocation ? kNoBranch : new_tips[index_of(path_end_.location)].branch);
  forest.tips = std::move(new_tips);
  return forest.prune();
}

}  // namespace waitline
