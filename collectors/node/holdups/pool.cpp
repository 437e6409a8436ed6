#include "collectors/node/holdups/pool.hpp"

namespace waitline {
namespace {

/// A worker that has slept through this long before a pool's first task is of another pool.
constexpr Duration kBeforeFirstTask = 500ms;
/// Workers that were idle for less than this were only between two tasks.
constexpr Duration kBetweenBatches = 50ms;
/// A task is a long one once it has lasted this many times the mean of the others.
constexpr double kLongTask = 1.25;
/// Starting a task first gains little if it began within this share of its length after the first ones.
constexpr double kAmongFirst = 0.2;

pid_t id_of(const Part& member) {
  return member.kind == Part::Kind::kProcess ? member.thread->process : member.thread->id;
}

bool has_task(const Part& member, const Moment& moment) {
  const ThreadSight& thread = *member.thread;
  if (member.kind == Part::Kind::kProcess) return !moment.at_work_below(thread.process).empty();
  const bool is_idle = thread.is_blocked_by(Blocker::kInput) || thread.is_blocked_by(Blocker::kWorld) ||
                       (thread.is_blocked_by(Blocker::kEnd) && !thread.awaits(StackMeaning::Wait::kCommand));
  return !thread.meaning.lacks_task && (!is_idle || thread.meaning.is_of_library);
}

}  // namespace

void Pool::follow_tasks(const Moment& moment) {
  if (tasks_.size() >= peak_) last_full_ = moment.time;
  if (busy.size() > tasks_.size() && moment.time > last_full_ + kBetweenBatches &&
      (kind != Part::Kind::kProcess || tasks_.empty())) {
    begun_ = finished_ = peak_ = 0;
    finished_time_ = 0ns;
  }
  is_fed = is_fed || busy.size() > tasks_.size();
  const bool some_are_idle = tasks_.size() < width && busy.size() <= tasks_.size();
  std::map<pid_t, Task> tasks;
  for (const Part* member : busy) {
    auto known = tasks_.find(id_of(*member));
    if (known != tasks_.end() && member->kind == Part::Kind::kWorker && member->thread->has_new_task) {
      // An idle worker would have taken it, so what looks like a new task is the old one's input and output.
      if (some_are_idle && between_tasks == 0 && tasks_.size() < peak_ && !member->thread->meaning.lacks_task)
        shows_tasks_ = false;
      known = tasks_.end();
    }
    if (begun_ == 0) first_task_ = moment.time;
    Task& task = tasks[id_of(*member)] =
        known != tasks_.end() ? tasks_.extract(known).mapped() : Task{moment.time, ++begun_};
    task.had_company = task.had_company || busy.size() > 1;
  }
  for (const auto& [id, task] : std::exchange(tasks_, std::move(tasks))) {
    ++finished_;
    finished_time_ += moment.time - task.since;
  }
  peak_ = std::max(peak_, static_cast<std::uint32_t>(busy.size()));
}

void Pool::follow(std::span<const Part* const> members, const Moment& moment) {
  busy.clear();
  between_tasks = 0;
  is_fed = false;
  // Commands come and go. Other workers that are all new are a new pool, which may have another size.
  bool is_new = !members.empty() && members.front()->kind != Part::Kind::kProcess;
  std::vector<pid_t> ids;
  for (const Part* member : members) {
    const ThreadSight& thread = *member->thread;
    std::tie(kind, owner) = std::pair(member->kind, thread.process);
    is_new = is_new && std::ranges::count(ids_, id_of(*member)) == 0;
    ids.push_back(id_of(*member));
    if (has_task(*member, moment)) {
      busy.push_back(member);
    } else if (thread.has_run && kind != Part::Kind::kProcess) {
      ++between_tasks;
      is_fed = is_fed || thread.woken_from.blocker == Blocker::kInput;
    }
  }
  if (!ids.empty()) ids_ = std::move(ids);
  is_renewed_ = is_renewed_ || is_new;
  if (!busy.empty() && (std::exchange(is_renewed_, false) || moment.time > last_busy + kLongestWait)) {
    in_use_since_ = moment.time;
    width = begun_ = finished_ = peak_ = 0;
    finished_time_ = 0ns;
    full_looks_ = throttled_ = 0;
    shows_tasks_ = kind == Part::Kind::kProcess || busy.front()->thread->meaning.is_of_library;
  }
  follow_tasks(moment);
  if (busy.empty()) return;
  last_busy = moment.time;
  const auto have_run = std::ranges::count_if(
      members, [&](const Part* one) { return one->thread->last_ran + kBeforeFirstTask >= in_use_since_; });
  width = std::max({width, peak_, kind == Part::Kind::kWorker ? static_cast<std::uint32_t>(have_run) : 0});
  if (busy.size() < width) return;
  ++full_looks_;
  throttled_ += static_cast<double>(std::ranges::count_if(busy, [](const Part* one) {
    return one->thread->is_blocked_by(Blocker::kLock) || one->thread->is_blocked_by(Blocker::kOutput);
  }));
}

bool Pool::had_company(const Part& member) const { return tasks_.at(id_of(member)).had_company; }

Circumstances Pool::explain_last_tasks(NodeTime now) const {
  Circumstances facts{.workers = width};
  if (!shows_tasks_ || tasks_.empty()) return facts;
  const Task& oldest =
      std::ranges::min_element(tasks_, {}, [](const auto& entry) { return entry.second.number; })->second;
  const bool is_among_first =
      oldest.number <= width || oldest.since - first_task_ < scaled(now - oldest.since, kAmongFirst);
  facts.hint = begun_ < width                                                                      ? Hint::kFewTasks
               : is_among_first                                                                    ? Hint::kBeganFirst
               : now - oldest.since <= scaled(finished_time_ / std::max(finished_, 1U), kLongTask) ? Hint::kLastRound
                                                                                                   : Hint::kBeganLate;
  if (facts.hint == Hint::kLastRound && begun_ <= 2 * width) facts.enough = begun_;
  return facts;
}

}  // namespace waitline
