#include "collectors/node/tree/pools.hpp"

#include <algorithm>

namespace waitline {
namespace {

/// A worker that has slept through this long before a pool's first task is of another pool.
constexpr Duration kBeforeFirstTask = 500ms;
constexpr std::uint32_t kFeedingsOfSteadyUse = 3;

using Sights = std::span<const ThreadSight* const>;

template <class Fits>
std::vector<const ThreadSight*> sights_where(Sights threads, Fits fits) {
  std::vector<const ThreadSight*> found;
  std::ranges::copy_if(threads, std::back_inserter(found),
                       [&](const ThreadSight* one) { return std::invoke(fits, *one); });
  return found;
}

double idle_share(double could_work, double working) { return could_work > working ? 1 - working / could_work : 0; }

void judge_gil(Sights threads, double cores, PoolState& state) {
  const auto waiting = sights_where(threads, [](const ThreadSight& one) {
    return one.state == ThreadSight::State::kAwaitsGil && (one.meaning.has_users_code || one.has_task());
  });
  const auto running = sights_where(threads, &ThreadSight::runs);
  if (waiting.empty()) return;
  state.causes = sights_where(
      running, [&](const ThreadSight& one) { return one.process == waiting.front()->process && !one.python.empty(); });
  if (const auto certain = sights_where(state.causes, &ThreadSight::interprets); !certain.empty())
    state.causes = certain;
  const auto working = static_cast<double>(running.size());
  state.loss = Metric::kWaitGil;
  state.share =
      state.causes.empty() ? 0 : idle_share(std::min(cores, working + static_cast<double>(waiting.size())), working);
}

}  // namespace

void Pools::follow(Sights threads, NodeTime now) {
  for (auto& [key, pool] : pools_) pool.members.clear();
  for (const ThreadSight* one : threads) {
    const StackMeaning& meaning = one->meaning;
    if (!one->is_worker() || meaning.team == StackMeaning::Team::kLoaders) continue;
    const pid_t owner = meaning.team == StackMeaning::Team::kThreads ? one->process : one->parent;
    pools_[combine(meaning.kind + raw(meaning.team), static_cast<std::uint64_t>(owner))].members.push_back(one);
  }
  std::erase_if(pools_, [](const auto& entry) { return entry.second.members.empty(); });
  for (auto& [key, pool] : pools_) {
    if (std::ranges::none_of(pool.members,
                             [&pool = pool](const ThreadSight* one) { return pool.ids.contains(one->id); }))
      pool = {pool.members};
    pool.ids.clear();
    for (const ThreadSight* one : pool.members) pool.ids.insert(one->id);
    pool.busy = static_cast<std::uint32_t>(std::ranges::count_if(pool.members, &ThreadSight::has_task));
    if (pool.busy == 0) continue;
    if (now > pool.last_busy + kLongestWait) {
      pool.busy_since = now;
      pool.workers = pool.feedings = 0;
    }
    pool.last_busy = now;
    const auto have_run = std::ranges::count_if(pool.members, [&pool = pool](const ThreadSight* one) {
      return one->has_task() || one->last_ran + kBeforeFirstTask >= pool.busy_since;
    });
    pool.workers = std::max(pool.workers, static_cast<std::uint32_t>(have_run));
  }
}

PoolState Pools::judge(Sights threads, const ThreadSight& main, double cores, NodeTime now) {
  follow(threads, now);
  PoolState state;
  judge_gil(threads, cores, state);
  const auto chosen = std::ranges::max_element(pools_, {}, [](const auto& entry) {
    return std::tuple(entry.second.workers > 1, entry.second.last_busy, entry.second.workers);
  });
  if (chosen == pools_.end() || now > chosen->second.last_busy + kLongestWait) return state;
  Pool& pool = chosen->second;
  state.workers = pool.workers;
  state.busy = pool.busy;
  if (state.share > 0 || pool.workers < 2) return state;

  const auto busy = sights_where(pool.members, &ThreadSight::has_task);
  const bool has_new_task = std::ranges::any_of(busy, &ThreadSight::has_run);
  if (has_new_task && std::exchange(pool.was_unfed, false))
    state.is_fed_again = ++pool.feedings >= kFeedingsOfSteadyUse;
  const bool computes = busy.empty() || std::ranges::any_of(busy, &ThreadSight::runs);
  const double lanes = computes ? std::min<double>(pool.workers, cores) : pool.workers;
  const bool main_waits = main.meaning.awaits == StackMeaning::Wait::kWorkers && !main.runs();
  state.causes = sights_where(threads, [&](const ThreadSight& one) {
    return &one == &main ? !main_waits : one.meaning.hands_out_tasks && (one.runs() || one.meaning.has_users_code);
  });
  if (!state.causes.empty()) {
    state.loss = Metric::kWorkersUnfed;
    state.share = idle_share(lanes, pool.busy + (state.causes.front()->runs() && lanes >= cores ? 1 : 0));
    pool.was_unfed = pool.was_unfed || (state.share > 0 && !has_new_task);
    // Where tasks are short, some worker has one in every look.
    if (state.share > 0 &&
        std::ranges::any_of(pool.members, [](const ThreadSight* one) { return one->has_run && !one->has_task(); }))
      pool.was_unfed = true;
    return state;
  }
  // One that has just had a task is between two, and waits for no straggler.
  const auto between =
      std::ranges::count_if(pool.members, [](const ThreadSight* one) { return one->has_run && !one->has_task(); });
  state.loss = Metric::kWorkersIdle;
  state.share = busy.empty() ? 0 : idle_share(lanes, static_cast<double>(pool.busy + between));
  state.causes = busy;
  return state;
}

}  // namespace waitline
