#include "collectors/node/holdups/standstill.hpp"

namespace waitline {

void StandstillWatch::follow_workers(const Moment& moment) {
  std::map<pid_t, Worker> at_work;
  for (const ThreadSight* one : moment.threads) {
    // A single look can fail.
    if (vanished_ && one->id == vanished_->id) vanished_.reset();
    const auto known = at_work_.extract(one->id);
    // A process that is being killed has no frames while the kernel takes its memory back. Its task is not done.
    const bool shows_nothing_new = !one->has_run || (one->of->python && one->python.empty());
    if (known && shows_nothing_new) {
      at_work[one->id] = known.mapped();
    } else if (one->id == one->process && one->has_task()) {
      at_work[one->id] = {one->id, moment.informant.place_of(*one), one->meaning.is_of_library};
    }
  }
  if (!at_work_.empty()) vanished_ = at_work_.begin()->second;
  at_work_ = std::move(at_work);
}

std::optional<Standstill> StandstillWatch::judge(const Moment& moment) {
  follow_workers(moment);
  const ThreadSight& main = moment.main;
  const bool main_waits = main.sleeps() && !main.is_blocked_by(Blocker::kNone) &&
                          !main.is_blocked_by(Blocker::kWorld) && main.blockage.pipe == 0 &&
                          main.meaning.awaits != StackMeaning::Wait::kPeers;
  if (!main_waits) vanished_.reset();
  const auto locked =
      std::ranges::find_if(moment.threads, [](const ThreadSight* one) { return one->is_blocked_by(Blocker::kLock); });
  const auto may_go_on = [&](const ThreadSight* one) {
    // No other thread, such as one that writes a log now and then, can do a pool's lost task.
    if (vanished_ && vanished_->is_of_library) return one->has_task() && one->meaning.is_of_library;
    return moment.is_at_work(*one) || one->blockage.pipe != 0 || one->woken_from.blocker == Blocker::kLock ||
           (one->is_blocked_by(Blocker::kWorld) && (!one->of->python || one->meaning.has_users_code)) ||
           (!one->of->python && one->is_blocked_by(Blocker::kNone));
  };
  // One thread alone that waits for a lock takes it for a signal.
  const bool may_be_stuck = vanished_ || (locked != moment.threads.end() && moment.threads.size() > 1);
  if (!main_waits || !may_be_stuck || std::ranges::any_of(moment.threads, may_go_on)) {
    since_.reset();
    return std::nullopt;
  }
  if (!since_) since_ = moment.time;
  return Standstill{*since_, moment.informant.call_of(main), vanished_ ? vanished_->id : 0,
                    vanished_ ? vanished_->place : moment.informant.place_of(**locked)};
}

}  // namespace waitline
