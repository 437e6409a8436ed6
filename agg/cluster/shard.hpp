// One aggregator's share of one job: the ranks that the plan gives it.
#pragma once

#include <memory>
#include <vector>

#include "agg/blame/window.hpp"
#include "agg/cluster/event_tap.hpp"
#include "agg/cluster/mail.hpp"
#include "agg/series/sample_reducer.hpp"

namespace waitline {

class Shard {
 public:
  static constexpr int kRoundsOnProgress = 2;
  static constexpr int kWindowRounds = kRoundsOnProgress + Window::kRounds;

  enum class Verdict : std::uint8_t { kApplied, kOutOfTurn, kMalformed };

  Shard(Plan plan, Seat seat, std::size_t max_pending, EventTap* tap);

  /// Applies a collector's batch if it follows the last one. A batch that was applied before counts as applied.
  Verdict accept(Batch& batch);
  /// Applies events that were read on this aggregator, and mails the copies itself.
  void read(Chunk& chunk);

  /// Call it before the first event.
  void leave_out_blame() { blames_ = false; }

  // The rounds of a step, in order. Each takes what the round before has sent.
  void send_parts(Post& out);
  void take_parts(AggregatorRank from, JobMail& mail, Post& out);
  void take_wholes(const JobMail& mail);
  void finish();
  /// Round 0 takes no mail, and round kWindowRounds sends none.
  void play_window_round(const WindowOrder& order, int round, Post& in, Post& out);
  void change_plan(const Plan& plan, Post& out);
  void send_ledger(bool with_interactions, bool with_samples, Post& out);
  void take_moved(JobMail& mail);
  void end_step();

  /// What a checkpoint holds of it, and gives back as a SavedShard.
  struct Contents {
    std::span<RankState* const> ranks;
    std::vector<CollectiveEntry> entries;
    Ledger& ledger;
    RootCauses& root_causes;
  };
  /// Right after a step.
  Contents contents() {
    hand_out_waits();
    return {owned_, collectives_.entries(), ledger_, carryover_.root_causes};
  }

  /// Mails its contents to their owners under this shard's plan.
  void send_saved(SavedShard saved, Post& out) const;
  /// A checkpoint holds all that was applied so far.
  void note_kept();
  [[nodiscard]] std::uint64_t last_kept(SourceId source) { return progress_[raw(source)].kept; }

  [[nodiscard]] const Plan& plan() const { return plan_; }

 private:
  /// Batch numbers.
  struct Progress {
    std::uint64_t applied;
    std::uint64_t kept;
  };

  [[nodiscard]] bool owns(WorldRank rank) const { return raw(rank) < ranks_.size() && plan_.owner(rank) == seat_.rank; }
  [[nodiscard]] bool is_well_formed(const Batch& batch) const;
  RankState& state_of(WorldRank rank);
  JobMail& mail_to(AggregatorRank aggregator, Post& out) const { return out[raw(aggregator)].jobs[plan_.job]; }
  template <class RankAt>
  void prefetch_ahead(std::size_t index, std::size_t count, bool with_timeline, RankAt rank_at) const;
  void apply(const Run& run);
  void deliver(const Copy& copy);
  void empty_inbox();
  void count(const Event& event, bool crosses);
  void keep_bound();
  void hand_out_waits();
  void ask_about_progress(JobTime horizon, Window::Mails out);
  void answer_about_progress(JobTime horizon, Window::Mails in, Window::Mails out);
  void open_window(const WindowOrder& order, Window::Mails in);

  Plan plan_;
  Seat seat_;
  RankGroups groups_;
  ExcerptRule excerpt_rule_;
  SampleReducer samples_;
  std::size_t max_pending_;
  EventTap* tap_;
  std::vector<std::unique_ptr<RankState>> ranks_;  // by rank; null for those of others
  std::vector<RankState*> owned_;
  bool blames_ = true;
  bool outgrows_cache_;
  PlainVector<Copy> inbox_;  // then copies wait here, to be delivered rank by rank
  Collectives collectives_;
  std::vector<CollectiveEntry> moved_entries_;
  ShardLedger ledger_;
  std::optional<Window> window_;
  WindowCarryover carryover_;
  FlatMap<Progress> progress_;  // by source, under this plan
  std::vector<std::vector<Copy>> copies_to_mail_;
  std::vector<Site> new_sites_;
  std::size_t added_since_count_ = 0;  // an upper bound on the growth of what is pending
  std::size_t pending_at_count_ = 0;
};

}  // namespace waitline
