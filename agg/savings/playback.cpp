#include "agg/savings/playback.hpp"

#include <numeric>
#include <optional>

#include "core/containers/flat_map.hpp"

namespace waitline {
namespace {

/// Calls `visit(dependency)` rank by rank, so that each rank's steps are fetched into the cache only once.
class ByRank {
 public:
  ByRank(const Excerpt& excerpt, std::uint32_t ranks) : all_(excerpt.dependencies), order_(all_.size()) {
    std::vector<std::uint32_t> next(ranks + 1);
    for (const Dependency& dependency : all_) ++next[raw(dependency.rank) + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    for (std::uint32_t index = 0; index < all_.size(); ++index) order_[next[raw(all_[index].rank)]++] = index;
  }

  void operator()(auto visit) const {
    constexpr std::size_t kAhead = 16;
    for (std::size_t place = 0; place < order_.size(); ++place) {
      __builtin_prefetch(&all_[order_[std::min(place + kAhead, order_.size() - 1)]]);
      visit(all_[order_[place]]);
    }
  }

 private:
  std::span<const Dependency> all_;
  std::vector<std::uint32_t> order_;
};

}  // namespace

Playback::Playback(const Excerpt& excerpt, JobTime until, std::uint32_t ranks)
    : is_cut_(excerpt.cut <= until), first_step_(ranks + 1) {
  take_steps(excerpt, until);
  link_dependencies(excerpt, until);
  order_by_exit();
}

Playback::Playback(Excerpt&& excerpt, JobTime until, std::uint32_t ranks)
    : is_cut_(excerpt.cut <= until), first_step_(ranks + 1) {
  Excerpt taken = std::move(excerpt);
  take_steps(taken, until);
  taken.steps = {};
  link_dependencies(taken, until);
  taken.dependencies = {};
  order_by_exit();
}

void Playback::take_steps(const Excerpt& excerpt, JobTime until) {
  for (const ExcerptStep& step : excerpt.steps) first_step_[raw(step.rank) + 1] += step.exit < until ? 1 : 0;
  std::partial_sum(first_step_.begin(), first_step_.end(), first_step_.begin());
  steps_.resize(first_step_.back());
  std::vector<std::uint32_t> next = first_step_;
  for (const ExcerptStep& step : excerpt.steps) {
    if (step.exit < until) steps_[next[raw(step.rank)]++] = {step, step.enter};
  }
}

void Playback::order_by_exit() {
  // Slices of time that fit into the cache are sorted much faster than the whole.
  constexpr std::size_t kStepsInSlice = 1024;
  if (steps_.empty()) return;
  const auto [first, last] = std::ranges::minmax_element(steps_, {}, &Step::exit);
  const std::size_t slices = steps_.size() / kStepsInSlice + 1;
  const double slices_per_nanosecond = static_cast<double>(slices - 1) / nanoseconds(last->exit - first->exit + 1ns);
  const auto slice_of = [&, begin = first->exit](const Step& step) {
    return static_cast<std::size_t>(nanoseconds(step.exit - begin) * slices_per_nanosecond);
  };
  std::vector<std::uint32_t> next(slices + 1);
  for (const Step& step : steps_) ++next[slice_of(step) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<std::pair<JobTime, std::uint32_t>> exits(steps_.size());
  for (std::uint32_t index = 0; index < steps_.size(); ++index)
    exits[next[slice_of(steps_[index])]++] = {steps_[index].exit, index};
  for (std::uint32_t begin = 0; const std::uint32_t end : next)
    std::sort(exits.begin() + std::exchange(begin, end), exits.begin() + end);
  by_exit_.reserve(exits.size());
  for (const auto& [exit, index] : exits) by_exit_.push_back(index);
}

Playback::Entry Playback::entry_of(std::uint32_t rank, JobTime time) const {
  const std::span<const Step> own = steps_of(rank);
  const auto entered = static_cast<std::uint32_t>(std::ranges::upper_bound(own, time, {}, &Step::enter) - own.begin());
  return {time, rank, entered == 0 ? kNone : first_step_[rank] + entered - 1};
}

void Playback::link_dependencies(const Excerpt& excerpt, JobTime until) {
  FlatMap<std::uint32_t> numbers;  // plus 1
  const auto number_of = [&](const Dependency& dependency) {
    std::uint32_t& number = numbers[dependency.other];
    if (number == 0) operations_.resize(number = numbers.size());
    return number - 1;
  };
  const ByRank for_each_dependency(excerpt, ranks());
  for_each_dependency([&](const Dependency& dependency) {
    if ((dependency.kind & Dependency::kGives) == 0) return;
    const std::uint32_t number = number_of(dependency);
    operations_[number].entries.push_back(entry_of(raw(dependency.rank), dependency.entered));
    Operation& operation = operations_[number];
    std::tie(operation.complete, operation.last) =
        std::max(std::pair(operation.complete, operation.last), std::pair(dependency.entered, dependency.rank));
  });
  needs_.reserve(excerpt.dependencies.size());
  for_each_dependency([&](const Dependency& dependency) {
    if (dependency.kind == Dependency::kGives || dependency.at >= until) return;
    const std::span<const Step> own = steps_of(raw(dependency.rank));
    const auto found = std::ranges::lower_bound(own, dependency.at, {}, &Step::exit);
    if (found == own.end() || found->enter > dependency.at) return;
    const auto index = static_cast<std::uint32_t>(&*found - steps_.data());
    Step& step = steps_[index];
    const std::uint32_t operation = (dependency.kind & Dependency::kMessage) != 0 ? kNone : number_of(dependency);
    const JobTime came = operation == kNone ? dependency.entered : operations_[operation].complete;
    // A poll in vain returns before its message is sent. All of it is waiting, and the last poll has the need.
    if ((came <= step.exit || operation == kNone) && std::min(came, step.exit) > step.ready) {
      step.ready = std::min(came, step.exit);
      step.awaited = operation == kNone ? WorldRank{dependency.other} : operations_[operation].last;
    }
    if (came <= step.exit)
      needs_.push_back({index, (dependency.kind & Dependency::kProgress) != 0, operation,
                        operation == kNone ? entry_of(dependency.other, came) : Entry{}});
  });
  const auto step_of = [](const Need& need) { return need.step; };
  if (!std::ranges::is_sorted(needs_, {}, step_of)) std::ranges::sort(needs_, {}, step_of);
  first_need_.resize(steps_.size() + 1);
  for (const Need& need : needs_) ++first_need_[need.step + 1];
  std::partial_sum(first_need_.begin(), first_need_.end(), first_need_.begin());
}

double Playback::waiting_of(std::uint32_t rank, JobTime from, JobTime to) const {
  double sum = 0;
  for (const Step& step : steps_of(rank))
    sum += nanoseconds(std::clamp(step.ready, from, to) - std::clamp(step.enter, from, to));
  return sum;
}

bool Playback::is_meeting(const Step& step) const {
  const auto index = static_cast<std::size_t>(&step - steps_.data());
  return std::any_of(needs_.begin() + first_need_[index], needs_.begin() + first_need_[index + 1],
                     [&](const Need& need) {
                       return need.operation != kNone &&
                              std::ranges::any_of(operations_[need.operation].entries,
                                                  [&](const Entry& entry) { return entry.rank != raw(step.rank); });
                     });
}

std::vector<double> Playback::play(std::span<const Cut> cuts, std::span<const WorldRank> making_progress) const {
  std::vector<double> gains(ranks());
  std::vector<double> at_entry(steps_.size());
  std::vector<std::uint32_t> next(first_step_.begin(), first_step_.end() - 1);
  // How much earlier than `moment` a call is entered now.
  const auto lead_of = [&](const Entry& entry, JobTime moment) {
    const double slack = nanoseconds(moment - entry.time);
    if (entry.step == kNone) return slack;
    if (entry.step >= next[entry.rank]) return slack + gains[entry.rank] + cuts[entry.step].before;
    const bool lies_beyond = entry.time > steps_[entry.step].exit && entry.step + 1 == first_step_[entry.rank + 1];
    return slack + (lies_beyond ? gains[entry.rank] : at_entry[entry.step]);
  };
  std::vector<std::optional<double>> operation_gains(operations_.size());
  const auto gain_of = [&](std::uint32_t number) {
    if (std::optional<double>& gain = operation_gains[number]; !gain) {
      gain = std::numeric_limits<double>::max();
      for (const Entry& entry : operations_[number].entries)
        gain = std::min(*gain, lead_of(entry, operations_[number].complete));
    }
    return *operation_gains[number];
  };
  for (const std::uint32_t index : by_exit_) {
    const Step& step = steps_[index];
    at_entry[index] = gains[raw(step.rank)] + cuts[index].before;
    double gain = at_entry[index] + nanoseconds(step.ready - step.enter);
    for (std::uint32_t place = first_need_[index]; place < first_need_[index + 1]; ++place) {
      const Need& need = needs_[place];
      if (need.is_for_progress && std::ranges::binary_search(making_progress, WorldRank{need.sender.rank})) continue;
      if (need.operation == kNone) {
        gain = std::min(gain, lead_of(need.sender, step.ready));
      } else if (const Operation& operation = operations_[need.operation]; !operation.entries.empty()) {
        gain = std::min(gain, gain_of(need.operation) + nanoseconds(step.ready - operation.complete));
      }
    }
    gains[raw(step.rank)] = gain + cuts[index].call;
    next[raw(step.rank)] = index + 1;
  }
  return gains;
}

std::vector<std::uint32_t> Playback::followers_of(std::span<const WorldRank> leaders) const {
  // Most jobs have a collective of all ranks, and then the graph below is not worth making.
  const auto needs_all = [&](const Need& need) {
    return need.operation != kNone && operations_[need.operation].entries.size() == ranks();
  };
  if (!leaders.empty() && std::any_of(needs_.begin() + first_need_[first_step_[raw(leaders.front())]],
                                      needs_.begin() + first_need_[first_step_[raw(leaders.front()) + 1]], needs_all))
    return {};
  // The nodes are the ranks, and then the operations.
  using Graph = std::vector<std::vector<std::uint32_t>>;
  Graph onwards(ranks() + operations_.size());
  Graph back(onwards.size());
  const auto connect = [&](std::uint32_t from, std::uint32_t to) {
    onwards[from].push_back(to);
    back[to].push_back(from);
  };
  for (const Need& need : needs_)
    connect(need.operation == kNone ? need.sender.rank : ranks() + need.operation, raw(steps_[need.step].rank));
  for (std::uint32_t number = 0; number < operations_.size(); ++number) {
    for (const Entry& entry : operations_[number].entries) connect(entry.rank, ranks() + number);
  }
  const auto reach = [&](const Graph& graph) {
    std::vector<bool> reached(graph.size());
    std::vector<std::uint32_t> open;
    for (const WorldRank leader : leaders) open.push_back(raw(leader));
    while (!open.empty()) {
      const std::uint32_t node = open.back();
      open.pop_back();
      if (reached[node]) continue;
      reached[node] = true;
      open.insert(open.end(), graph[node].begin(), graph[node].end());
    }
    return reached;
  };
  const std::vector<bool> after = reach(onwards);
  const std::vector<bool> before = reach(back);
  std::vector<std::uint32_t> followers;
  for (std::uint32_t rank = 0; rank < ranks(); ++rank) {
    if (after[rank] && !before[rank] && !steps_of(rank).empty()) followers.push_back(rank);
  }
  return followers;
}

}  // namespace waitline
