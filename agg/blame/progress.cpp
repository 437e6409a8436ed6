#include "agg/blame/progress.hpp"

#include <algorithm>

namespace waitline {
namespace {

/// A peer that has finished no call for so long has stalled or is gone, and its transfers must not pile up.
constexpr Duration kLongestUnanswered = 60s;

}  // namespace

PlainVector<SlowTransfer> take_due_transfers(Timeline& waiter, JobTime horizon) {
  PlainVector<SlowTransfer> due;
  for (const SlowTransfer& transfer : std::exchange(waiter.transfers, {}))
    (transfer.exit <= horizon ? due : waiter.transfers).push_back(transfer);
  return due;
}

ProgressAnswer answer_on_progress(const SlowTransfer& transfer, const Timeline& peer, JobTime horizon) {
  if (peer.steps.empty() || peer.steps.back().exit < transfer.exit)
    return {.transfer = transfer, .is_too_early = horizon < transfer.exit + kLongestUnanswered};

  const Timeline::Step* last_call = nullptr;
  Duration outside{};
  Duration outside_before_call{};
  for (std::size_t index = peer.entered_by(transfer.ready, 0);
       index < peer.steps.size() && peer.steps[index].enter < transfer.exit; ++index) {
    const Timeline::Step& step = peer.steps[index];
    // Where events are missing, it is not known that the peer was outside MPI.
    if (step.before != 0) outside += std::max(step.enter - std::max(peer.start_of(index), transfer.ready), 0ns);
    if (step.call == 0) continue;
    last_call = &step;
    outside_before_call = outside;
  }
  // A transfer that ended long after the peer's last call did not depend on that call.
  const bool ended_with_call = last_call != nullptr && transfer.exit <= last_call->exit + transfer.needed;
  if (!ended_with_call || outside_before_call <= transfer.needed ||
      2 * outside_before_call < last_call->enter - transfer.ready)
    return {transfer};
  return {transfer, outside_before_call, last_call->enter};
}

void book_progress_waits(std::span<ProgressAnswer> answers, ShardLedger& ledger) {
  const auto call_of = [](const ProgressAnswer& one) { return std::pair(one.transfer.waiter, one.transfer.exit); };
  std::sort(answers.begin(), answers.end(), [&](const ProgressAnswer& left, const ProgressAnswer& right) {
    return std::tuple(call_of(left), -left.stood_still, left.transfer.peer) <
           std::tuple(call_of(right), -right.stood_still, right.transfer.peer);
  });
  for (auto first = answers.begin(); first != answers.end();) {
    const auto end =
        std::find_if(first, answers.end(), [&](const ProgressAnswer& one) { return call_of(one) != call_of(*first); });
    if (std::any_of(first, end, [](const ProgressAnswer& one) { return one.is_too_early; })) {
      for (auto one = first; one != end; ++one) ledger.transfers.push_back(one->transfer);
    } else {
      const SlowTransfer& transfer = first->transfer;
      ledger.book({transfer.ready, first->stood_still, first->peer_entered, main_thread_of(transfer.peer),
                   Metric::kWaitProgress},
                  main_thread_of(transfer.waiter), transfer.site);
    }
    first = end;
  }
}

}  // namespace waitline
