#include "wire/link/outbox.hpp"

#include <algorithm>

namespace waitline {
namespace {

constexpr Duration kFirstPatience = 500ms;
constexpr Duration kLongestPatience = 4s;
constexpr Duration kBetweenInquiries = 200ms;
/// Bounds what queues up in an aggregator that is slower than its collectors.
constexpr std::size_t kMaxWeightInFlight = 1U << 15U;

std::size_t weight_of(const std::vector<Run>& runs) {
  std::size_t weight = 1;
  for (const Run& run : runs) {
    weight += run.events.size() + run.samples.size() + run.own_losses.size() + 2;
    for (const KernelUpdate& update : run.kernel) weight += kMaxHotSpots * update.cells.size();
  }
  return weight;
}

}  // namespace

void Outbox::add(Chunk chunk) {
  if (chunk.runs.empty() && chunk.sites.empty()) return;
  const std::size_t weight = weight_of(chunk.runs);
  weight_ += weight;
  entries_.push_back({.number = next_number_++, .weight = weight, .unrouted = std::move(chunk)});
  if (plan_) route(std::prev(entries_.end()), *plan_);
}

void Outbox::route(Entries::iterator entry, const Plan& plan) {
  std::vector<Batch> batches(lanes_.size());
  batches.front().sites = std::move(entry->unrouted.sites);
  for (Run& run : entry->unrouted.runs) {
    if (lanes_.size() > 1) {
      for_each_crossing(run, plan,
                        [&](AggregatorRank to, const Copy& copy) { batches[raw(to)].copies.push_back(copy); });
    }
    batches[raw(plan.owner(run.rank))].runs.push_back(std::move(run));
  }
  entry->unrouted = {};
  entry->unacknowledged = batches.size() - static_cast<std::size_t>(std::ranges::count_if(batches, &Batch::empty));
  entry->batches.reserve(entry->unacknowledged);
  for (std::size_t to = 0; to < batches.size(); ++to) {
    if (batches[to].empty()) continue;
    Batch& batch = entry->batches.emplace_back(std::move(batches[to]));
    batch.job = job_;
    batch.source = source_;
    batch.stamp = plan.stamp;
    batch.number = entry->number;
    lanes_[to].items.push_back({entry, &batch, weight_of(batch.runs) + batch.copies.size()});
  }
}

void Outbox::adopt(const Plan& plan) {
  if (plan_ && plan.stamp.instance == plan_->stamp.instance && plan.stamp.epoch <= plan_->stamp.epoch) return;
  plan_ = plan;
  lanes_.assign(raw(std::ranges::max(plan.owners)) + 1, Lane{.patience = kFirstPatience});
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    for (Batch& batch : std::exchange(entry->batches, {})) {
      std::ranges::move(batch.runs, std::back_inserter(entry->unrouted.runs));
      std::ranges::move(batch.sites, std::back_inserter(entry->unrouted.sites));
    }
    route(entry, plan);
  }
}

std::size_t Outbox::backlog() const {
  std::size_t longest = plan_ ? 0 : entries_.size();
  for (const Lane& lane : lanes_) longest = std::max(longest, lane.items.size() - lane.applied);
  return longest;
}

void Outbox::acknowledge(AggregatorRank from, const Acknowledgement& acknowledgement, NodeTime now) {
  if (acknowledgement.stamp != stamp() || raw(from) >= lanes_.size()) return;
  Lane& lane = lanes_[raw(from)];
  for (; lane.applied < lane.items.size() && lane.items[lane.applied].batch->number <= acknowledgement.number;
       ++lane.applied) {
    if (lane.applied < lane.sent) lane.weight_in_flight -= lane.items[lane.applied].weight;
    lane.last_progress = now;
    lane.patience = kFirstPatience;
  }
  lane.sent = std::max(lane.sent, lane.applied);
  for (; lane.applied > 0 && lane.items.front().batch->number <= acknowledgement.kept; --lane.applied, --lane.sent) {
    const Entries::iterator entry = lane.items.front().entry;
    lane.items.pop_front();
    if (--entry->unacknowledged > 0) continue;
    weight_ -= entry->weight;
    entries_.erase(entry);
  }
}

void Outbox::send_due(NodeTime now, const Send& send) {
  for (std::uint32_t to = 0; to < lanes_.size(); ++to) {
    Lane& lane = lanes_[to];
    if (lane.sent > lane.applied && now - lane.last_progress > lane.patience) {
      lane.sent = lane.applied;
      lane.weight_in_flight = 0;
      lane.patience = std::min(2 * lane.patience, kLongestPatience);
    }
    while (lane.sent < lane.items.size() && lane.weight_in_flight < kMaxWeightInFlight) {
      const Lane::Item& item = lane.items[lane.sent];
      item.batch->previous = lane.sent == 0 ? 0 : lane.items[lane.sent - 1].batch->number;
      if (!send(AggregatorRank{to}, *item.batch)) break;
      if (lane.sent++ == lane.applied) lane.last_progress = now;
      lane.weight_in_flight += item.weight;
    }
    // Only an acknowledgement tells of a checkpoint, so a lane with nothing to send repeats its last number.
    if (lane.applied == 0 || lane.applied < lane.items.size() || now - lane.last_progress < kBetweenInquiries) continue;
    lane.last_progress = now;
    const std::uint64_t last = lane.items.back().batch->number;
    send(AggregatorRank{to}, {job_, source_, stamp(), last, last});
  }
}

}  // namespace waitline
