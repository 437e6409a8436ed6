#include "collectors/node/holdups/holdups.hpp"

namespace waitline {

void Holdups::judge_garbage(const Moment& moment, Books& books) {
  // An import's frames have no file, and its objects are not the user's to avoid.
  const Sights collecting = sights_where(moment.threads, [](const ThreadSight& one) {
    return one.collects_garbage && !one.native && !one.python.empty() && !one.python.front().file.empty();
  });
  Books now;
  if (!collecting.empty()) {
    const auto working = std::ranges::count_if(moment.threads, [&](const ThreadSight* one) {
      return one->runs() || (one->has_task() && one->meaning.is_of_library && moment.is_at_work(*one));
    });
    now.add({LossKind::kGarbage}, {static_cast<double>(collecting.size()) / static_cast<double>(working)}, collecting,
            moment);
  }
  garbage_.pass(std::move(now), moment, books);
}

Books Holdups::judge(const Moment& moment) {
  Books books;
  const std::vector<Part> parts = roles_.cast(moment);
  const bool lack_gil = judge_gil(moment, books);
  locks_.judge(moment, parts, books);
  // A stage whose threads queue for a lock is slow because of that.
  Books of_stage;
  const bool has_slow_stage = stages_.judge(moment, parts, of_stage);
  if (!locks_.hold_up()) books.take(of_stage);
  pools_.judge(moment, parts, lack_gil, has_slow_stage, books);
  loader_.judge(moment, books);
  event_loop_.judge(moment, books);
  judge_garbage(moment, books);
  short_of_cpu_.judge(moment, books);
  standstill_ = standstill_watch_.judge(moment);
  return books;
}

}  // namespace waitline
