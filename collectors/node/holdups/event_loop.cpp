#include "collectors/node/holdups/event_loop.hpp"

namespace waitline {
namespace {

/// A busy loop of shorter steps is healthy. asyncio's own debug mode warns at twice this.
constexpr Duration kLongStep = 50ms;
constexpr Duration kBlockersForgottenAfter = 10s;
constexpr std::size_t kMostBlockers = 4096;

}  // namespace

void EventLoop::judge(const Moment& moment, Books& books) {
  const auto loop = std::ranges::find_if(moment.threads, [](const ThreadSight* one) {
    const StackMeaning::Callback& callback = one->meaning.callback;
    return callback.frames > one->meaning.library_frames && std::max(callback.ready, callback.timers) > 1 &&
           one->state != ThreadSight::State::kAwaitsGil;
  });
  const std::uint64_t mark = loop != moment.threads.end() ? (*loop)->meaning.callback.mark : 0;
  if (std::exchange(callback_, mark) != mark) std::tie(computing_, callback_since_) = std::pair(Books{}, moment.time);
  Books now;
  if (mark != 0) {
    const ThreadSight& thread = **loop;
    const StackMeaning::Callback& callback = thread.meaning.callback;
    std::erase_if(blockers_, [&](const auto& entry) { return moment.time > entry.second + kBlockersForgottenAfter; });
    if (blockers_.size() < kMostBlockers) blockers_[callback.task] = moment.time;
    // The run is as long as one task's share of the blocking, and its waits for the others. So a blocking call delays
    // its end by the share of the tasks that are ready meanwhile.
    const auto tasks = static_cast<double>(std::min<std::size_t>(callback.timers, blockers_.size()));
    const double saved = std::min(callback.ready / std::max(tasks, 1.0), 1.0);
    const auto task = std::span(thread.python).subspan(callback.frames - 1);
    (thread.runs() ? computing_ : now)
        .add({.kind = LossKind::kBlockedLoop,
              .site = moment.informant.site_of(task, "await"),
              .circumstances = {thread.runs() ? Hint::kComputes : Hint::kNone}},
             {1, saved, saved}, {loop, 1}, moment);
    if (moment.time >= callback_since_ + kLongStep) now.take(computing_);
  }
  gate_.pass(std::move(now), moment, books);
}

}  // namespace waitline
