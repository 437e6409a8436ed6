#include "collectors/node/holdups/pools.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMostPools = 64;
constexpr std::size_t kMostFeedingPlaces = 1024;
/// A pool is in steady use once its workers have waited for tasks and got some so often.
constexpr std::uint32_t kFeedingsOfSteadyUse = 2;
/// With fewer busy workers than this on average, it is a helper of the main thread's.
constexpr double kLeastBusy = 0.15;
/// Compiled workers and commands are idle for a moment all the time, as the next task is handed out.
constexpr Duration kLeastTail = 250ms;
/// While another thread might be about to feed the pool, its last tasks must last this long to be blamed.
constexpr Duration kTailBesideFeeder = 2s;

/// All their children are one pool, whatever these run.
constexpr auto kDrivers = std::to_array<std::string_view>(
    {"make", "gmake", "ninja", "samu", "xargs", "parallel", "snakemake", "scons", "ctest", "cargo"});

/// The thread that hands out the pool's tasks, and waits for them.
const ThreadSight* leader_of(const Pool& pool, const Moment& moment) {
  return pool.kind == Part::Kind::kThread ? moment.first_thread_of(pool.owner) : &moment.main;
}

bool works_alone(const ThreadSight& leader, const Moment& moment) {
  return moment.is_at_work(leader) || leader.awaits(StackMeaning::Wait::kCommand);
}

/// The code and the command of the last tasks. A worker that only runs a command leaves the blame to that.
Sights stragglers_of(const Pool& pool, const Moment& moment, std::string& command) {
  Sights stragglers;
  for (const Part* member : pool.busy) {
    const ThreadSight& thread = *member->thread;
    const bool is_command = pool.kind == Part::Kind::kProcess;
    if (is_command && !pool.had_company(*member)) continue;
    const ThreadSight* child = moment.first_thread_of(is_command ? thread.process : thread.blockage.child);
    if (child != nullptr && command.empty() && !child->of->is_fork) command = child->of->command;
    const Sights below = child != nullptr && (is_command || !thread.meaning.has_users_code)
                             ? moment.at_work_below(child->process)
                             : Sights{};
    below.empty() ? stragglers.push_back(&thread)
                  : void(stragglers.insert(stragglers.end(), below.begin(), below.end()));
  }
  return stragglers;
}

}  // namespace

void Pools::follow(const Moment& moment, std::span<const Part> parts) {
  std::map<std::uint64_t, std::vector<const Part*>> members;
  for (const Part& part : parts) {
    const ThreadSight* parent =
        part.kind == Part::Kind::kProcess ? moment.first_thread_of(part.thread->parent) : nullptr;
    if (part.kind == Part::Kind::kProcess && (parent == nullptr || parent->of->is_launcher)) continue;
    const bool is_driven = parent != nullptr && std::ranges::count(kDrivers, parent->of->program) > 0;
    members[is_driven ? mix(static_cast<std::uint64_t>(parent->id)) : part.role].push_back(&part);
  }
  for (const auto& [role, own] : members) {
    if (own.size() > 1 && pools_.size() < kMostPools) pools_.try_emplace(role);
  }
  for (auto entry = pools_.begin(); entry != pools_.end();) {
    auto& [role, judged] = *entry;
    const bool is_gone = members[role].empty() && (!judged.pool.is_in_use(moment.time) || pools_.size() >= kMostPools);
    if (!is_gone) judged.pool.follow(members[role], moment);
    entry = is_gone ? pools_.erase(entry) : std::next(entry);
  }
}

const Pool* Pools::latest(NodeTime now) const {
  const Pool* latest = nullptr;
  for (const auto& [role, judged] : pools_) {
    const Pool& pool = judged.pool;
    if (pool.kind == Part::Kind::kWorker && pool.is_in_use(now) &&
        (latest == nullptr || std::pair(pool.last_busy, pool.width) > std::pair(latest->last_busy, latest->width)))
      latest = &pool;
  }
  return latest;
}

bool Pools::judge_tail(Judged& judged, const Moment& moment, std::span<const Part> parts, Books& books) {
  const Pool& pool = judged.pool;
  const ThreadSight* leader = leader_of(pool, moment);
  const bool is_of_commands = pool.kind == Part::Kind::kProcess;
  Sights feeders;
  for (const Part& part : parts) {
    const bool is_kin = part.kind != Part::Kind::kProcess || part.thread == leader;
    if (!is_of_commands && is_kin && moment.is_at_work(*part.thread) && !part.thread->meaning.lacks_task &&
        std::ranges::count(pool.busy, &part) == 0)
      feeders.push_back(part.thread);
  }
  if (pool.is_fed) {
    if (pool.kind == Part::Kind::kWorker && std::ranges::none_of(feeders, &ThreadSight::has_run))
      books.take(judged.tail);
    judged.tail = {};
    judged.tail_since.reset();
  }
  // A leader that only pauses may be asking whether the tasks are done.
  const bool leader_waits =
      leader != nullptr && !leader->is_blocked_by(Blocker::kWorld) &&
      (!works_alone(*leader, moment) || (leader->state == ThreadSight::State::kAsleep && leader->blockage.child == 0));
  const auto running = static_cast<double>(std::ranges::count_if(moment.threads, &ThreadSight::runs));
  const double idle = moment.saved_share(static_cast<double>(pool.busy.size() + pool.between_tasks),
                                         std::max(pool.lanes(), 1.0), running);
  if (pool.busy.empty() || idle <= 0 || (!is_of_commands && !leader_waits)) return false;

  Holdup holdup{.kind = LossKind::kStraggler,
                .site = !is_of_commands && !moment.is_at_work(*leader) ? moment.informant.call_of(*leader) : kNoSite,
                .circumstances = pool.explain_last_tasks(moment.time)};
  const Sights stragglers = stragglers_of(pool, moment, holdup.circumstances.command);
  // More threads would not help with what holds the GIL.
  const bool holds_gil = std::ranges::any_of(stragglers, [](const ThreadSight* one) {
    return one->runs() && one->interprets && one->meaning.team == StackMeaning::Team::kThreads;
  });
  if (holds_gil) holdup.circumstances.hint = Hint::kHoldsGil;
  judged.tail.add(holdup, {idle, holds_gil ? 0 : idle, 1}, stragglers, moment);
  if (!judged.tail_since) judged.tail_since = moment.time;
  const Duration proof = !feeders.empty() ? kTailBesideFeeder : pool.kind == Part::Kind::kWorker ? 0ns : kLeastTail;
  if (moment.time >= *judged.tail_since + proof) {
    books.take(judged.tail);
    judged.unfed = {};
  }
  return !stragglers.empty();
}

void Pools::note_serial_code(const Moment& moment) {
  if (moment.time > serial_since_ + Pool::kLongestWait || serial_.size() > kMostFeedingPlaces) {
    serial_.clear();
    serial_since_ = moment.time;
  }
  if (!moment.main.meaning.has_users_code || !moment.is_at_work(moment.main)) return;
  Serial& serial = serial_[moment.informant.place_of(moment.main)];
  serial = {serial.time + moment.length, moment.main.runs()};
}

void Pools::settle_feeding(Judged& judged, const Moment& moment, Books& books) {
  const Pool& pool = judged.pool;
  if (!pool.is_fed || judged.unfed.empty()) return;
  const bool is_in_pools_code = std::ranges::any_of(moment.threads,
                                                    [](const ThreadSight* one) {
                                                      return one->meaning.hands_out_tasks &&
                                                             (one->meaning.has_users_code || one->meaning.pickles);
                                                    }) ||
                                judged.unfed.holdups.back().circumstances.hint == Hint::kPickles;
  judged.fed.take(judged.unfed);
  if (++judged.feedings < kFeedingsOfSteadyUse) return;
  if (judged.work < kLeastBusy * judged.time && !is_in_pools_code) {
    if (judged.fed.lost() > Pool::kLongestWait) judged.fed = {};
    return;
  }
  for (const Sample& cause : judged.fed.causes) {
    if (judged.feeding_code.size() < kMostFeedingPlaces) judged.feeding_code.insert(cause.place);
    if (const auto before = serial_.extract(cause.place)) {
      const double if_spread = moment.saved_share(1, pool.width, before.mapped().computes ? 1 : 0);
      books.add({LossKind::kUnfedWorkers}, {if_spread, if_spread, 1}, cause.place, before.mapped().time);
    }
  }
  books.take(judged.fed);
}

bool Pools::judge_feeding(Judged& judged, const Moment& moment, Books& books) {
  const Pool& pool = judged.pool;
  const ThreadSight* leader = leader_of(pool, moment);
  if (pool.kind == Part::Kind::kProcess || leader == nullptr) return false;
  const double fading = moment.fading(Pool::kLongestWait);
  judged.time = fading * judged.time + seconds(moment.length);
  judged.work = fading * judged.work + seconds(moment.length) * static_cast<double>(pool.busy.size());
  settle_feeding(judged, moment, books);
  Hint hint = leader->meaning.starts_workers ? Hint::kStartsWorkers : Hint::kNone;
  Sights feeders = sights_where(moment.threads, [&](const ThreadSight& one) {
    return &one == leader ? works_alone(one, moment) : one.meaning.hands_out_tasks && one.meaning.has_users_code;
  });
  if (feeders.empty()) {
    hint = Hint::kPickles;
    feeders = sights_where(moment.threads, [](const ThreadSight& one) {
      return one.runs() && (one.meaning.pickles || one.meaning.hands_out_tasks);
    });
  }
  if (feeders.empty() && pool.busy.empty()) {
    hint = Hint::kStartsWorkers;
    feeders = sights_where(moment.threads, [&](const ThreadSight& one) {
      return one.runs() && one.parent == leader->process && one.of->python && !one.is_worker();
    });
  }
  if (feeders.empty()) return false;

  const auto busy = static_cast<double>(pool.busy.size());
  const auto running = [](const Sights& some) {
    return static_cast<double>(std::ranges::count_if(some, &ThreadSight::runs));
  };
  const double of_others = running({moment.threads.begin(), moment.threads.end()}) - running(feeders);
  const double if_removed = moment.saved_share(busy, pool.width, of_others);
  const double if_spread =
      hint != Hint::kNone ? if_removed : moment.saved_share(busy + 1, pool.width, of_others + running(feeders));
  Books now;
  now.add({.kind = LossKind::kUnfedWorkers,
           .site = works_alone(*leader, moment) ? kNoSite : moment.informant.call_of(*leader),
           .circumstances = {hint, pool.width}},
          {if_spread, if_spread, if_removed}, feeders, moment);
  if (now.empty()) return false;
  const bool is_known = judged.feeding_code.contains(now.causes.front().place);
  if (is_known) judged.tail = {};
  (is_known ? books : judged.unfed).take(now);
  return is_known || hint != Hint::kNone;
}

void Pools::judge(const Moment& moment, std::span<const Part> parts, bool is_lost, bool has_slow_stage, Books& books) {
  follow(moment, parts);
  std::vector<Judged*> in_use;
  for (auto& [role, judged] : pools_) {
    if (judged.pool.is_in_use(moment.time) && !has_slow_stage) {
      in_use.push_back(&judged);
    } else {
      judged = {judged.pool};
    }
  }
  if (in_use.empty()) return has_slow_stage ? serial_.clear() : note_serial_code(moment);
  if (is_lost) return;
  // Threads that each run a command are a pool twice over, and a moment is lost only once.
  std::ranges::sort(in_use, std::greater{}, [](const Judged* one) {
    return std::tuple(one->pool.last_busy, -raw(one->pool.kind), one->pool.width);
  });
  bool is_first = true;
  for (Judged* judged : in_use) {
    if (std::exchange(is_first, false) && judge_feeding(*judged, moment, books)) return;
    if (judge_tail(*judged, moment, parts, books)) return;
  }
}

}  // namespace waitline
