// Keeps one job's events until their aggregators have said that they are kept, and routes them by the current plan.
//
// The same resending serves a lost frame, a link that was cut and a new plan. It has no socket and no clock.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <optional>

#include "core/batch.hpp"
#include "core/job_info.hpp"

namespace waitline {

class Outbox {
 public:
  static constexpr std::size_t kDefaultCapacity = 1U << 20U;
  /// Returns false if the link takes nothing now.
  using Send = std::function<bool(AggregatorRank, const Batch&)>;

  /// The capacity counts events.
  Outbox(JobKey job, SourceId source, std::size_t capacity = kDefaultCapacity)
      : job_(job), source_(source), capacity_(capacity) {}

  /// Only before it has a plan.
  void rename(JobKey job) { job_ = job; }

  /// The caller stops adding while there is no room, so that events are dropped in one place only: their ring.
  [[nodiscard]] bool has_room() const { return weight_ < capacity_; }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] std::size_t weight() const { return weight_; }
  /// The chunks that some aggregator has yet to apply.
  [[nodiscard]] std::size_t backlog() const;
  /// Chunks are numbered. All before the first are kept, and the second is the next to be added.
  [[nodiscard]] std::uint64_t first_held() const { return empty() ? next_number_ : entries_.front().number; }
  [[nodiscard]] std::uint64_t next_number() const { return next_number_; }
  [[nodiscard]] PlanStamp stamp() const { return plan_ ? plan_->stamp : PlanStamp{}; }

  void add(Chunk chunk);
  /// Ignores a plan that is not newer than the current one.
  void adopt(const Plan& plan);
  void acknowledge(AggregatorRank from, const Acknowledgement& acknowledgement, NodeTime now);
  void send_due(NodeTime now, const Send& send);

 private:
  struct Entry {
    std::uint64_t number = 0;
    std::size_t weight = 0;
    Chunk unrouted;
    std::vector<Batch> batches;
    std::size_t unacknowledged = 0;
  };
  using Entries = std::list<Entry>;

  /// The batches for one aggregator that it has not kept yet, oldest first.
  struct Lane {
    struct Item {
      Entries::iterator entry;
      Batch* batch;
      std::size_t weight;
    };

    std::deque<Item> items;
    std::size_t applied = 0;
    std::size_t sent = 0;  // these include the applied ones
    std::size_t weight_in_flight = 0;
    NodeTime last_progress{};
    Duration patience{};
  };

  void route(Entries::iterator entry, const Plan& plan);

  JobKey job_;
  SourceId source_;
  std::size_t capacity_;
  std::optional<Plan> plan_;
  Entries entries_;
  std::vector<Lane> lanes_;
  std::size_t weight_ = 0;
  std::uint64_t next_number_ = 1;
};

}  // namespace waitline
