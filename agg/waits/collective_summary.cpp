#include "agg/waits/collective_summary.hpp"

#include <algorithm>

namespace waitline {
namespace {

void keep_later(Arrival& latest, const Arrival& arrival) {
  if (arrival.known() && (!latest.known() || arrival.later_than(latest))) latest = arrival;
}

void book_wait(Metric metric, const CollectiveEntry& entry, const Arrival& culprit, ShardLedger& ledger) {
  const Arrival& own = entry.arrival;
  if (!culprit.known()) return;
  ledger.book(
      {own.begin, std::min(culprit.begin, own.end) - own.begin, culprit.begin, main_thread_of(culprit.rank), metric},
      entry.location(), entry.site);
}

void note_meeting(const CollectiveEntry& entry, ShardLedger& ledger) {
  if (!is_followed(entry.location())) return;
  ledger.meetings.push_back(
      {entry.location(), {entry.arrival.begin, entry.has_all_ranks ? Meeting::kAllRanks : entry.operation.comm}});
}

void note_dependency(const CollectiveEntry& entry, ShardLedger& ledger) {
  const Arrival& own = entry.arrival;
  const auto kind = [](bool gives, bool needs) {
    return (gives ? Dependency::kGives : 0) | (needs ? Dependency::kNeeds : 0);
  };
  const Role role = entry.role;
  const std::uint8_t dependency = role == Role::kOneToAll   ? kind(entry.is_root, own.receives())
                                  : role == Role::kAllToOne ? kind(own.sends(), entry.is_root)
                                  : role == Role::kScan     ? 0
                                  : role == Role::kIrregular || role == Role::kAllToAll
                                      ? kind(own.sends(), own.receives())
                                      : kind(true, entry.waits_from < own.end || role != Role::kWaitAll);
  const auto operation = static_cast<std::uint32_t>(mix(entry.operation.comm) + entry.operation.sequence);
  if (dependency != 0 && entry.thread == 0)
    ledger.dependencies.push_back({own.end, own.begin, own.rank, operation, dependency});
}

void book_completion(Metric metric, const CollectiveEntry& entry, const Arrival& culprit, JobTime earliest_end,
                     ShardLedger& ledger) {
  const Arrival& own = entry.arrival;
  ledger.book(metric, own.rank, entry.site, own.end - std::max(earliest_end, std::min(culprit.begin, own.end)));
}

}  // namespace

CollectiveEntry CollectiveEntry::of(WorldRank rank, std::uint32_t ranks, const Event& event) {
  const CollectivePart& part = event.collective;
  const bool blocks = !event.has(kNonblocking);
  const auto margins =
      blocks && !event.has(kHasDetails) ? part.detail.as<CollectiveDetail::Margins>() : CollectiveDetail::Margins{};
  return {.operation = {part.comm, part.sequence},
          .arrival = {blocks ? event.enter + margins.lead : event.enter - part.detail.since_start(),
                      event.exit - margins.trail, rank, part.member, event.flags},
          .site = event.site,
          .waits_from = event.has(kReceivesBytes) ? event.enter : event.exit,
          .size = part.size,
          .role = blocks ? event.role : Role::kWaitAll,
          .is_root = part.member == part.root,
          .has_all_ranks = part.size == ranks,
          .thread = event.thread};
}

void CollectiveSummary::note_kind(Role role, std::uint32_t size, std::uint32_t count) {
  if (count_ > 0 && (role != role_ || size != size_)) consistent_ = false;
  role_ = role;
  size_ = std::max(size_, size);
  count_ += count;
}

void CollectiveSummary::add(const CollectiveEntry& entry) {
  const Arrival& arrival = entry.arrival;
  note_kind(entry.role, entry.size, 1);
  keep_later(last_, arrival);
  if (arrival.sends()) keep_later(last_sender_, arrival);
  if (entry.is_root) root_ = arrival;
  earliest_end_ = std::min(earliest_end_, arrival.end);
  if (role_ == Role::kAllToAll && arrival.receives()) keep_receiver(arrival);
  if (role_ == Role::kScan && arrival.sends()) kept_.push_back(arrival);
}

void CollectiveSummary::merge(const CollectiveSummary& other) {
  note_kind(other.role_, other.size_, other.count_);
  consistent_ = consistent_ && other.consistent_;
  keep_later(last_, other.last_);
  keep_later(last_sender_, other.last_sender_);
  keep_later(root_, other.root_);
  earliest_end_ = std::min(earliest_end_, other.earliest_end_);
  earliest_receiver_end_ = std::min(earliest_receiver_end_, other.earliest_receiver_end_);
  for (const Arrival& arrival : other.kept_) {
    if (role_ == Role::kAllToAll) {
      keep_receiver(arrival);
    } else {
      kept_.push_back(arrival);
    }
  }
}

void CollectiveSummary::keep_receiver(const Arrival& arrival) {
  if (arrival.begin < last_sender_.begin) {
    earliest_receiver_end_ = std::min(earliest_receiver_end_, arrival.end);
  } else if (!kept_.empty() && kept_.back().begin < last_sender_.begin) {
    earliest_receiver_end_ = std::min(earliest_receiver_end_, std::exchange(kept_.back(), arrival).end);
  } else {
    kept_.push_back(arrival);
  }
}

void CollectiveSummary::close() {
  if (role_ == Role::kScan) {
    std::ranges::sort(kept_, {}, &Arrival::member);
    Arrival latest;
    std::erase_if(kept_, [&](const Arrival& arrival) {
      keep_later(latest, arrival);
      return latest.rank != arrival.rank;
    });
    return;
  }
  for (const Arrival& arrival : kept_) {
    if (arrival.begin < last_sender_.begin) earliest_receiver_end_ = std::min(earliest_receiver_end_, arrival.end);
  }
  kept_.clear();
}

void CollectiveSummary::book(const CollectiveEntry& entry, ShardLedger& ledger) const {
  if (!consistent_ || count_ != size_) {
    ++ledger.losses.incomplete;
    return;
  }
  note_dependency(entry, ledger);
  switch (role_) {
    case Role::kBarrier:
      note_meeting(entry, ledger);
      book_wait(Metric::kWaitBarrier, entry, last_, ledger);
      book_completion(Metric::kBarrierCompletion, entry, last_, earliest_end_, ledger);
      break;
    case Role::kAllToAll:
      book_all_to_all(entry, ledger);
      break;
    case Role::kOneToAll:
      if (root_.sends() && entry.arrival.receives()) book_wait(Metric::kLateBroadcast, entry, root_, ledger);
      break;
    case Role::kAllToOne:
      if (entry.is_root && entry.arrival.receives()) book_wait(Metric::kEarlyReduce, entry, last_sender_, ledger);
      break;
    case Role::kScan:
      if (const auto above = std::ranges::upper_bound(kept_, entry.arrival.member, {}, &Arrival::member);
          above != kept_.begin()) {
        book_wait(Metric::kEarlyScan, entry, *std::prev(above), ledger);
      }
      break;
    case Role::kIrregular:
      if (entry.arrival.receives()) book_wait(Metric::kWaitIrregular, entry, last_sender_, ledger);
      break;
    case Role::kSetup:
    case Role::kFile:
    case Role::kFence:
      book_wait(wait_in(role_), entry, last_, ledger);
      break;
    case Role::kWaitAll: {
      CollectiveEntry in_wait = entry;
      in_wait.arrival.begin = entry.waits_from;
      book_wait(Metric::kWaitNonblockingCollective, in_wait, last_, ledger);
      break;
    }
    case Role::kInit:
      note_meeting(entry, ledger);
      book_completion(Metric::kInitCompletion, entry, last_, earliest_end_, ledger);
      break;
    case Role::kFinalize:
      book_wait(Metric::kFinalizeWait, entry, last_, ledger);
      break;
    default:
      break;
  }
}

void CollectiveSummary::book_all_to_all(const CollectiveEntry& entry, ShardLedger& ledger) const {
  if (!last_sender_.known()) return;
  const Arrival& own = entry.arrival;
  const bool all_take_part = earliest_end_ > last_.begin;
  const Arrival& culprit = all_take_part ? last_ : last_sender_;
  if (!all_take_part && own.rank != culprit.rank && !(own.receives() && own.begin < culprit.begin)) return;
  const JobTime earliest_end = all_take_part ? earliest_end_ : std::min(earliest_receiver_end_, culprit.end);
  note_meeting(entry, ledger);
  book_wait(Metric::kWaitNxN, entry, culprit, ledger);
  book_completion(Metric::kNxNCompletion, entry, culprit, earliest_end, ledger);
}

}  // namespace waitline
