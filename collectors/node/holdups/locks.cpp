#include "collectors/node/holdups/locks.hpp"

namespace waitline {
namespace {

/// A thread that is further past a lock's line than this has most likely left its block.
constexpr std::uint32_t kLongestBlock = 40;
/// A look takes time, so now and then it shows a lock's holder and the next one at the same line.
constexpr double kSharedByChance = 0.15;
constexpr std::size_t kMostLines = 1024;
/// A lock that no waiter gets for so long is a signal, such as a helper's order to end.
constexpr Duration kLongestHold = 10s;

std::uint64_t function_of(const CodePlace& frame) { return combine(combine(0, frame.function), frame.file); }

bool contains(const Sights& some, const ThreadSight* one) { return std::ranges::count(some, one) > 0; }

double interpreting(const Sights& some) {
  return static_cast<double>(
      std::ranges::count_if(some, [](const ThreadSight* one) { return one->runs() && one->interprets; }));
}

/// Of the process that has most, with all who wait for a lock that processes share.
Sights waiters_in(const Moment& moment) {
  std::map<pid_t, Sights> by_process;
  for (const ThreadSight* one : moment.threads) {
    if (one->is_blocked_by(Blocker::kLock) && !one->in_mpi_or_openmp && !one->is_sampled_elsewhere &&
        (!one->of->python || one->meaning.has_users_code || one->has_task()))
      by_process[one->blockage.is_shared ? 0 : one->process].push_back(one);
  }
  const auto most = std::ranges::max_element(by_process, {}, [](const auto& entry) { return entry.second.size(); });
  return most != by_process.end() ? most->second : Sights{};
}

}  // namespace

void Locks::learn_lines(const Sights& waiters, const Sights& working) {
  if (lock_lines_.size() > kMostLines) lock_lines_.clear();
  if (visits_.size() > kMostLines) visits_.clear();
  for (const ThreadSight* one : waiters) {
    const auto taker = std::ranges::find_if(one->python, [](const CodePlace& frame) {
      return !frame.function.ends_with("acquire") && !frame.function.ends_with("__enter__");
    });
    if (taker != one->python.end()) lock_lines_.emplace(function_of(*taker), taker->line);
  }
  std::set<Line> seen;
  for (const ThreadSight* one : working) {
    std::set<Line> own;
    for (const CodePlace& frame : one->python) own.emplace(function_of(frame), frame.line);
    for (const Line& line : own) ++(seen.insert(line).second ? visits_[line].all : visits_[line].shared);
  }
}

std::uint32_t Locks::lines_past_lock(const ThreadSight& thread) const {
  std::uint32_t least = kLongestBlock;
  for (const CodePlace& frame : thread.python) {
    const Line line(function_of(frame), frame.line);
    auto lock = lock_lines_.upper_bound(line);
    const auto visits = visits_.find(line);
    const bool is_unlocked =
        visits != visits_.end() && visits->second.shared > 1 + kSharedByChance * visits->second.all;
    if (lock != lock_lines_.begin() && (--lock)->first == line.first && !is_unlocked)
      least = std::min(least, line.second - lock->second);
  }
  return least;
}

/// A mutex names its owner. A Python lock does not, but its holder is in the lines that follow the one that takes it.
Sights Locks::holders_among(const Sights& working, const Sights& waiters) const {
  Sights holders = sights_where(working, [&](const ThreadSight& one) {
    return std::ranges::any_of(waiters,
                               [&](const ThreadSight* waiter) { return waiter->blockage.owner == one.own_id; });
  });
  if (!holders.empty() || working.empty()) return holders;
  const auto lines_past = [&](const ThreadSight* one) { return lines_past_lock(*one); };
  if (const ThreadSight* nearest = std::ranges::min(working, {}, lines_past); lines_past(nearest) < kLongestBlock)
    return {nearest};
  holders = sights_where(working, [&](const ThreadSight& one) { return one.id == last_taker_; });
  return holders.empty() ? working : holders;
}

void Locks::add_moment(const Moment& moment, std::span<const Part> parts, Sights waiters) {
  const ThreadSight& first = *waiters.front();
  const Sights working = sights_where(moment.threads, [&](const ThreadSight& one) {
    // Workers of a compiled program without source lines have no part, but may hold a lock all the same.
    const bool counts =
        one.of->python ? (one.meaning.has_users_code || one.has_task()) &&
                             (moment.is_at_work(one) || one.is_blocked_by(Blocker::kOutput) || one.blockage.child != 0)
                       : one.is_blocked_by(Blocker::kNone);
    return counts && (first.blockage.is_shared || one.process == first.process);
  });
  learn_lines(waiters, working);
  const Sights holders = holders_among(working, waiters);

  std::map<const ThreadSight*, std::uint64_t> roles;
  std::map<std::uint64_t, int> sizes;
  for (const Part& part : parts) ++sizes[roles[part.thread] = part.role];
  // A lone helper that waits for the main thread delays nobody.
  if (const ThreadSight* leader = moment.first_thread_of(first.process);
      leader != nullptr && contains(holders, leader) && waiters.size() == 1 && sizes[roles[&first]] <= 1)
    return;
  const auto is_peer = [&](const ThreadSight& one) {
    return contains(holders, &one) ||
           std::ranges::any_of(waiters, [&](const ThreadSight* waiter) { return roles[waiter] == roles[&one]; });
  };
  const Sights peers = sights_where(working, is_peer);
  const Sights unlocked = sights_where(peers, [&](const ThreadSight& one) { return !contains(holders, &one); });
  const auto lanes = static_cast<double>(peers.size() + waiters.size());
  const double cpu = moment.cpu_of(moment.threads);
  // Threads share the GIL in any case.
  const auto saved_share = [&](const Sights& left, double cpu_left) {
    const double gil = first.blockage.is_shared ? 0 : interpreting(left);
    return moment.saved_share(std::max(static_cast<double>(left.size()), gil * lanes), lanes, cpu_left);
  };
  const double if_spread = saved_share(peers, cpu);
  unproven_.add({.kind = LossKind::kHeldLock, .site = moment.informant.call_of(first)},
                {if_spread, if_spread, saved_share(unlocked, cpu - moment.cpu_of(holders))}, holders, moment);
}

void Locks::judge(const Moment& moment, std::span<const Part> parts, Books& books) {
  bool is_taken = false;
  for (const ThreadSight* one : moment.threads) {
    if (one->woken_from.blocker != Blocker::kLock) continue;
    is_taken = true;
    if (!one->is_blocked_by(Blocker::kLock)) last_taker_ = one->id;
  }
  if (Sights waiters = waiters_in(moment); !waiters.empty()) add_moment(moment, parts, std::move(waiters));
  if (is_taken || unproven_.empty()) last_taken_ = moment.time;
  if (moment.time > last_taken_ + kLongestHold) unproven_ = {};
  gate_.pass(is_taken ? std::exchange(unproven_, {}) : Books{}, moment, books);
}

bool judge_gil(const Moment& moment, Books& books) {
  const Sights waiting = sights_where(moment.threads, [](const ThreadSight& one) {
    return one.state == ThreadSight::State::kAwaitsGil && (one.meaning.has_users_code || one.has_task());
  });
  // A timer waits for the GIL each time it wakes, but has nothing to compute.
  constexpr double kComputingCores = 0.03;
  double cores = 0;
  for (const ThreadSight* one : waiting) cores += one->meaning.is_of_library ? 1 : one->recent_cores;
  if (cores < kComputingCores) return false;
  const Sights running = sights_where(moment.threads, &ThreadSight::runs);
  Sights holders = sights_where(
      running, [&](const ThreadSight& one) { return one.process == waiting.front()->process && !one.python.empty(); });
  if (const Sights certain = sights_where(holders, &ThreadSight::interprets); !certain.empty()) holders = certain;
  const auto working = static_cast<double>(running.size());
  const double share = moment.saved_share(working, working + static_cast<double>(waiting.size()), working);
  const bool main_waits = moment.main.awaits(StackMeaning::Wait::kWorkers);
  books.add({.kind = LossKind::kGil, .site = main_waits ? moment.informant.call_of(moment.main) : kNoSite}, {share},
            holders, moment);
  return share > 0 && !holders.empty();
}

}  // namespace waitline
