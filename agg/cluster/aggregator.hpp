// One aggregator: batches go in, and results reach aggregator 0 in steps that all take together.
// It opens no socket, reads no clock and starts no thread, so a whole cluster fits in one test.
#pragma once

#include <map>
#include <optional>

#include "agg/cluster/shard.hpp"
#include "agg/results/coordinator.hpp"
#include "core/limits.hpp"

namespace waitline {

using SavedShards = std::map<JobKey, SavedShard>;

class Aggregator {
 public:
  /// Only aggregator 0 has a coordinator, which must outlive it.
  Aggregator(Seat seat, Coordinator* coordinator, std::size_t max_pending = kMaxPendingPerJob)
      : seat_(seat), coordinator_(coordinator), max_pending_(max_pending) {}

  /// Returns the acknowledgement to send back, if the batch is applied.
  std::optional<Acknowledgement> accept(Batch& batch);
  [[nodiscard]] Shard* shard(JobKey job);
  RefusedFrames& refused() { return refused_; }
  ProcessUsage& usage() { return usage_; }
  /// Before the first job. It must outlive this.
  void set_tap(EventTap* tap) { tap_ = tap; }

  /// A checkpoint was written after the last step; or, if not `will_keep`, none can be for now. Until the first call,
  /// collectors need not hold what was applied.
  void note_kept(bool will_keep);
  std::map<JobKey, Shard>& shards() { return shards_; }

  /// All call this together, before the first step. `parts` holds what some aggregators have saved; each has equally
  /// many.
  template <class Exchange>
  void restore(std::vector<SavedShards> parts, JobTime now, Exchange&& exchange) {
    Post in = exchange(announce_restored(now));
    orders_ = std::move(in.front().orders).value();
    for (SavedShards& part : parts) take_saved(exchange(send_saved(std::move(part))));
    for (auto& [job, shard] : shards_) shard.end_step();
  }

  /// A step is begin_step(), then continue_step() with the mail of each round until it returns nothing.
  Post begin_step(JobTime now);
  std::optional<Post> continue_step(Post in);

  /// `exchange` delivers a round's mail, and returns what the others sent.
  template <class Exchange>
  void step(JobTime now, Exchange&& exchange) {
    for (std::optional<Post> out = begin_step(now); out;) out = continue_step(exchange(std::move(*out)));
  }

  /// The orders of the last step.
  [[nodiscard]] const Orders& orders() const { return orders_; }

 private:
  enum class Round : std::uint8_t { kParts, kWholes, kWindows, kResults };

  template <class Visit>
  void for_each_job_mail(Post& in, Visit visit);
  Post take_parts(Post& in);
  Post take_wholes(Post& in);
  Post play_windows(Post& in);
  void send_results(Post& out);
  void take_results(Post& in);
  Post announce_restored(JobTime now);
  Post send_saved(SavedShards&& saved);
  void take_saved(Post in);

  Seat seat_;
  Coordinator* coordinator_;
  std::size_t max_pending_;
  std::map<JobKey, Shard> shards_;
  RefusedFrames refused_;
  ProcessUsage usage_;
  EventTap* tap_ = nullptr;
  bool keeps_ = false;
  Orders orders_;
  Round round_ = Round::kParts;
  int window_round_ = 0;
};

}  // namespace waitline
