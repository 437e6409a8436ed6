// One job's ranks on this node.
#pragma once

#include <list>

#include "collectors/node/aligner.hpp"
#include "collectors/node/call_cost.hpp"
#include "collectors/node/course/step_finder.hpp"
#include "collectors/node/placement_watch.hpp"
#include "collectors/node/source.hpp"
#include "collectors/node/watched_rank.hpp"

namespace waitline {

class WatchedJob final : public Source {
 public:
  WatchedJob(Feed& feed, const TickMaps& clocks, GpuMonitor& gpus, UserFiles files, CoreMeter& cores, EventPrice& price)
      : Source(feed, clocks, gpus), namer_(files), cores_(cores), price_(price) {}

  /// Throws std::runtime_error if the rank cannot be one of this job's.
  void add(ring::Reader ring, pid_t process, Tenure tenure);
  void release() override;
  [[nodiscard]] const std::list<WatchedRank>& ranks() const { return ranks_; }
  /// All rings ten times a second, and in between those that fill.
  bool drain(NodeTime now) override;
  [[nodiscard]] bool is_due(NodeTime now) const override;
  [[nodiscard]] bool is_quiet(NodeTime now) const override { return now >= quiet_from_; }
  [[nodiscard]] bool running() const override { return !std::ranges::all_of(ranks_, &WatchedRank::process_has_ended); }

  [[nodiscard]] std::size_t rings() const override { return ranks_.size(); }

  [[nodiscard]] bool is_over_for(WorldRank rank) const override {
    return std::ranges::count(known_ranks_, rank) > 0 && !running();
  }

  [[nodiscard]] bool samples(pid_t process) const override;
  [[nodiscard]] bool leads(pid_t process) const override;

 private:
  bool drain_rings(NodeTime now);
  void clock_has_changed(TickSource source) override;
  void look_at_gpus(NodeTime now);
  void note_blind_spots();
  void note_first_death(NodeTime now);
  void tell_course(NodeTime now);

  SiteNamer namer_;
  CoreMeter& cores_;
  EventPrice& price_;
  CallCost cost_;
  std::list<WatchedRank> ranks_;
  std::vector<WorldRank> known_ranks_;
  std::map<WorldRank, std::uint64_t> unknown_calls_;  // these two outlast their ranks
  std::map<WorldRank, Duration> with_other_jobs_;
  PlacementWatch placement_;
  StepFinder steps_{[this](SiteId site) { return namer_.parent_of(site); }};
  EndOrder end_order_;
  NodeTime quiet_from_ = NodeTime::max();
  bool behind_ = false;
  bool counts_steps_ = true;
  std::optional<Aligner> aligner_;
};

}  // namespace waitline
