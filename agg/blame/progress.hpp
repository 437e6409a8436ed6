// Finds the waits for progress: a message that both sides have begun stands still while one of them is outside MPI.
//
// The waiter's owner knows only that a transfer was slow. So before each window it asks the peer's owner, who has the
// peer's calls.
#pragma once

#include "agg/blame/timeline.hpp"
#include "agg/blame/window_mail.hpp"
#include "agg/shard_ledger.hpp"

namespace waitline {

/// Takes the transfers that have ended by the horizon out of the waiter's timeline.
PlainVector<SlowTransfer> take_due_transfers(Timeline& waiter, JobTime horizon);

ProgressAnswer answer_on_progress(const SlowTransfer& transfer, const Timeline& peer, JobTime horizon);

/// Books each call's longest wait. A call of which some peer could not answer yet goes back among the transfers.
void book_progress_waits(std::span<ProgressAnswer> answers, ShardLedger& ledger);

}  // namespace waitline
